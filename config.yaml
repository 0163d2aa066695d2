# The default experiment. A top-level key in your own file replaces the whole key here. See docs/config.md.
name: default # results go to results/default/
seed: 0
device: auto
samples: 256

data: {kind: fashion_mnist} # the subset in resources/
model: {kind: fashion_cnn}

explainers:
  ig: {class: IntegratedGradients, params: {n_steps: 20}}
  saliency: {class: Saliency}
  smooth_ig: {class: IntegratedGradients, params: {n_steps: 14, noise_draws: 3}}
  random: {class: Random}

ensembles:
  sea: {class: SEA, of: [ig, saliency, smooth_ig]}
  probed: {class: ProbedSEA, of: [ig, saliency, smooth_ig]}
  mean: {class: Mean, of: [ig, saliency, smooth_ig]}

metrics:
  aupc: {}
  deletion: {}
  insertion: {}
  deletion_blur: {metric: deletion, params: {fill: blur}} # which probing never sees
  sparseness: {}
