# The titanic table of seaborn-data, in data/tables/. `alive` restates the target.
name: titanic
samples: all
data: {kind: table, path: data/tables/titanic.csv, target_col: survived, task: classification, cols_to_delete: [alive]}
