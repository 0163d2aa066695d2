# Two tables, each with a network and with a forest.
name: tables

experiments:
  titanic: {from: configs/titanic.yaml}
  titanic_forest: {from: configs/titanic.yaml, model: {kind: sklearn, name: sklearn.ensemble.RandomForestClassifier}}
  mpg: {from: configs/mpg.yaml}
  mpg_forest: {from: configs/mpg.yaml, model: {kind: sklearn, name: sklearn.ensemble.RandomForestRegressor}}
