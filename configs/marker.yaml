# A test with a known answer. Every shirt carries a marker, the classifier learns it, and maps should find it.
name: marker
samples: all
select: marked
data: {kind: fashion_mnist, marker: {class: Shirt}}

explainers:
  ig: {class: IntegratedGradients}
  saliency: {class: Saliency}
  smooth_ig: {class: IntegratedGradients, params: {noise_draws: 3}}
  grad_cam: {class: LayerGradCam}
  lrp: {class: LRP}
  rise: {class: RISE, params: {masks: 1000}}
  random: {class: Random}
  edges: {class: Edges}

metrics: [mask_auc, relevance_mass, pointing_game]
