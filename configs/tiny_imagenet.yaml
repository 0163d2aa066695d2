# The paper's experiment on Tiny ImageNet (Stanford CS231n). It is downloaded, unless it is unpacked in data/.
name: tiny_imagenet
samples: 48
select: correct
data: {kind: tiny_imagenet, path: data/tiny-imagenet-200, download: true}
model: {kind: timm, name: resnet18.a1_in1k, train: head}

explainers:
  ig: {class: IntegratedGradients}
  saliency: {class: Saliency}
  smooth_ig: {class: IntegratedGradients, params: {noise_draws: 3}}
  random: {class: Random}
  centre: {class: Centre}
  edges: {class: Edges}

ensembles:
  sea: {class: SEA, of: &inputs [ig, saliency, smooth_ig], params: &authors {thresholds: paper, lambda_sets: 0.1, lambda_maps: 0.1, weight_decay: 1.0e-3}}
  probed: {class: ProbedSEA, of: *inputs}
  mean: {class: Mean, of: *inputs}
  sea_published: {class: SEA, of: *inputs, params: {<<: *authors, average: false}}
  sea_random_start: {class: SEA, of: *inputs, params: {<<: *authors, init: [0, 0.1]}}
  variance: {class: Variance, of: *inputs}
  optimised: {class: Optimised, of: *inputs}

metrics:
  aupc_logit: {metric: aupc, params: {score: logit}} # as published
  aupc: {}
  deletion: {}
  insertion: {}
  sparseness: {}
  jaccard: {}
