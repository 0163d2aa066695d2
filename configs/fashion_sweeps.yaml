# SEA-NN's two loss weights and its thresholds, on the bundled subset. All entries share one set of heatmaps.
name: fashion_sweeps
samples: 500
select: correct

explainers:
  ig: {class: IntegratedGradients}
  saliency: {class: Saliency}
  smooth_ig: {class: IntegratedGradients, params: {noise_draws: 3}}
  random: {class: Random}

ensembles:
  mean: {class: Mean, of: &inputs [ig, saliency, smooth_ig]}
  sea: {class: SEA, of: *inputs, params: {thresholds: paper}} # both weights 10, thresholds 5 to 50
  sea_random_start: {class: SEA, of: *inputs, params: {thresholds: paper, init: [0, 0.1]}}
  sets_0.1_maps_0.1: {class: SEA, of: *inputs, params: {thresholds: paper, lambda_sets: 0.1, lambda_maps: 0.1}}
  sets_0.1_maps_10: {class: SEA, of: *inputs, params: {thresholds: paper, lambda_sets: 0.1, lambda_maps: 10}}
  sets_0.1_maps_100: {class: SEA, of: *inputs, params: {thresholds: paper, lambda_sets: 0.1, lambda_maps: 100}}
  sets_10_maps_0.1: {class: SEA, of: *inputs, params: {thresholds: paper, lambda_sets: 10, lambda_maps: 0.1}}
  sets_10_maps_100: {class: SEA, of: *inputs, params: {thresholds: paper, lambda_sets: 10, lambda_maps: 100}}
  sets_100_maps_0.1: {class: SEA, of: *inputs, params: {thresholds: paper, lambda_sets: 100, lambda_maps: 0.1}}
  sets_100_maps_10: {class: SEA, of: *inputs, params: {thresholds: paper, lambda_sets: 100, lambda_maps: 10}}
  sets_100_maps_100: {class: SEA, of: *inputs, params: {thresholds: paper, lambda_sets: 100, lambda_maps: 100}}
  top_10: {class: SEA, of: *inputs, params: {thresholds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}}
  top_200: {class: SEA, of: *inputs, params: {thresholds: [20, 40, 60, 80, 100, 120, 140, 160, 180, 200]}}
  top_400: {class: SEA, of: *inputs, params: {thresholds: [40, 80, 120, 160, 200, 240, 280, 320, 360, 400]}}
  sea_then_mean: {class: "configs/spliced.py:Spliced", of: [sea, mean]}
