# Do the maps lie on the animal? samples.csv has the columns path and mask, for Oxford-IIIT Pet photos.
name: pets
samples: 16
data: {kind: images, path: data/pets/samples.csv}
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

metrics: [relevance_mass, pointing_game, jaccard]
