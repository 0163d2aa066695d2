# A pretrained ResNet-18 on ImageNet photos. labels.csv has the columns path and label, an ImageNet-1k index.
name: imagenet
samples: 64
data: {kind: images, path: data/imagenet/labels.csv}
model: {kind: timm, name: resnet18.a1_in1k}

explainers:
  ig: {class: IntegratedGradients}
  saliency: {class: Saliency}
  smooth_ig: {class: IntegratedGradients, params: {noise_draws: 3}}
  random: {class: Random}
  centre: {class: Centre}
  edges: {class: Edges}
  grad_cam: {class: LayerGradCam}

ensembles:
  sea: {class: SEA, of: &inputs [ig, saliency, smooth_ig], params: {thresholds: paper}}
  probed: {class: ProbedSEA, of: *inputs}
  mean: {class: Mean, of: *inputs}
  optimised: {class: Optimised, of: *inputs}

metrics:
  deletion: {}
  insertion: {}
  deletion_blur: {metric: deletion, params: {fill: blur}}
  road: {}
  aupc: {}
