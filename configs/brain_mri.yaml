# The paper's experiment on N. Chakrabarty's brain MRI scans (Kaggle), in data/brain_mri/yes and no.
name: brain_mri
samples: all
select: correct
data:
  kind: images
  path: data/brain_mri
  origin: Kaggle's navoneel/brain-mri-images-for-brain-tumor-detection, which needs an account; take its folders yes and no
model: {kind: torchvision, name: vgg11, train: head}

explainers:
  ig: {class: IntegratedGradients}
  saliency: {class: Saliency}
  smooth_ig: {class: IntegratedGradients, params: {noise_draws: 3}}
  random: {class: Random}
  centre: {class: Centre}
  edges: {class: Edges}

ensembles:
  sea: {class: SEA, of: &inputs [ig, saliency, smooth_ig], params: &authors {thresholds: paper, lambda_sets: 100, lambda_maps: 100, weight_decay: 1.0e-3}}
  probed: {class: ProbedSEA, of: *inputs}
  mean: {class: Mean, of: *inputs}
  sea_published: {class: SEA, of: *inputs, params: {<<: *authors, average: false}}
  sea_random_start: {class: SEA, of: *inputs, params: {<<: *authors, init: [0, 0.1]}}
  variance: {class: Variance, of: *inputs}
  optimised: {class: Optimised, of: *inputs}

metrics: # no aupc_logit: it divides by a logit, and that of one of two classes can lie near zero
  aupc: {}
  deletion: {}
  insertion: {}
  sparseness: {}
