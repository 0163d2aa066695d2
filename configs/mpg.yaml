# The mpg table of seaborn-data, in data/tables/. `name` is free text.
name: mpg
samples: all
data: {kind: table, path: data/tables/mpg.csv, target_col: mpg, task: regression, cols_to_delete: [name]}
