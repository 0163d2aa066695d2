# The paper's experiment on all of Fashion-MNIST. It is downloaded, unless its IDX files are in data/.
name: fashion_mnist
samples: 2000
select: correct
data: {kind: fashion_mnist, path: data/fashion_mnist, download: true}
model: {kind: fashion_cnn}

explainers:
  ig: {class: IntegratedGradients}
  saliency: {class: Saliency}
  smooth_ig: {class: IntegratedGradients, params: {noise_draws: 3}}
  random: {class: Random}
  centre: {class: Centre}
  edges: {class: Edges}

ensembles:
  sea: {class: SEA, of: &inputs [ig, saliency, smooth_ig], params: &authors {thresholds: paper, lambda_sets: 10, lambda_maps: 10, weight_decay: 1.0e-6}}
  probed: {class: ProbedSEA, of: *inputs}
  mean: {class: Mean, of: *inputs}
  sea_published: {class: SEA, of: *inputs, params: {<<: *authors, average: false}}
  variance: {class: Variance, of: *inputs}
  optimised: {class: Optimised, of: *inputs}

metrics:
  aupc_logit: {metric: aupc, params: {score: logit}} # as published
  aupc: {}
  deletion: {}
  insertion: {}
  sparseness: {}
