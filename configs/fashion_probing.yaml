# Probed SEA-NN beside its inputs, its rivals and the controls, on the bundled subset.
name: fashion_probing

explainers:
  ig: {class: IntegratedGradients}
  saliency: {class: Saliency}
  smooth_ig: {class: IntegratedGradients, params: {noise_draws: 3}}
  random: {class: Random}
  centre: {class: Centre}
  edges: {class: Edges}
  grad_cam: {class: LayerGradCam}
  greedy_search: {class: GreedySearch}
  signed_ig: {class: IntegratedGradients, absolute: false}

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
  randomisation: {}
