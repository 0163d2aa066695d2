# SEA-NN's default thresholds and the paper's, beside the mean of their inputs, on all the bundled test images.
name: fashion_thresholds
samples: all

explainers:
  ig: {class: IntegratedGradients}
  saliency: {class: Saliency}
  smooth_ig: {class: IntegratedGradients, params: {noise_draws: 3}}

ensembles:
  mean: {class: Mean, of: &inputs [ig, saliency, smooth_ig]}
  sea: {class: SEA, of: *inputs}
  sea_paper: {class: SEA, of: *inputs, params: {thresholds: paper}}

metrics:
  # 28 steps, so that the curves' points aren't the default thresholds themselves.
  deletion: {params: {steps: 28}}
  insertion: {params: {steps: 28}}
  aupc: {}
