# Probed SEA-NN beside greedy search on the model, which takes 2,450 rows a photo.
name: imagenet_search
samples: 8
data: {kind: images, path: data/imagenet/labels.csv}
model: {kind: timm, name: resnet18.a1_in1k}

explainers:
  ig: {class: IntegratedGradients}
  saliency: {class: Saliency}
  smooth_ig: {class: IntegratedGradients, params: {noise_draws: 3}}
  random: {class: Random}
  greedy_search: {class: GreedySearch}

ensembles:
  sea: {class: SEA, of: &inputs [ig, saliency, smooth_ig], params: {thresholds: paper}}
  probed: {class: ProbedSEA, of: *inputs}
  mean: {class: Mean, of: *inputs}

metrics:
  deletion: {}
  insertion: {}
  deletion_blur: {metric: deletion, params: {fill: blur}}
  road: {}
  aupc: {}
