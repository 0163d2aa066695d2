# Palmer penguins: which measurements tell the species apart?
# `model`, `explainers`, `ensembles` and `metrics` are what any table gets by default, written out to be changed.
name: penguins
data: {kind: table, path: resources/penguins.csv, target_col: species, task: classification}
model: {kind: mlp}

explainers:
  ablation: {class: FeatureAblation}
  shapley: {class: Shapley}
  lime: {class: Lime}
  random: {class: Random}

ensembles:
  sea: {class: SEA, of: [ablation, shapley, lime]}
  probed: {class: ProbedSEA, of: [ablation, shapley, lime]}
  mean: {class: Mean, of: [ablation, shapley, lime]}

metrics:
  deletion: {}
  insertion: {}
  comprehensiveness: {}
  sufficiency: {}
  faithfulness_correlation: {}
  sparseness: {}
