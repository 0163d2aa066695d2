# Every built-in that Fashion-MNIST allows: it has no masks, its model no attention, and there are no maps to import.
name: everything
samples: 16

explainers:
  saliency: {class: Saliency}
  input_xgradient: {class: InputXGradient}
  integrated_gradients: {class: IntegratedGradients}
  deep_lift: {class: DeepLift}
  gradient_shap: {class: GradientShap}
  guided_backprop: {class: GuidedBackprop}
  deconvolution: {class: Deconvolution}
  guided_grad_cam: {class: GuidedGradCam}
  layer_grad_cam: {class: LayerGradCam}
  occlusion: {class: Occlusion}
  feature_ablation: {class: FeatureAblation}
  lime: {class: Lime, params: {grid: 7}}
  kernel_shap: {class: KernelShap, params: {grid: 7}}
  shapley_value_sampling: {class: ShapleyValueSampling, params: {grid: 7}}
  random: {class: Random}
  centre: {class: Centre}
  edges: {class: Edges}
  greedy_search: {class: GreedySearch}
  rise: {class: RISE}
  extremal: {class: ExtremalPerturbation, params: {steps: 100}}
  lrp: {class: LRP}
  smooth_grad: {class: Saliency, params: {noise_draws: 8}}

ensembles:
  sea: {class: SEA, of: &inputs [integrated_gradients, saliency, smooth_grad]}
  probed: {class: ProbedSEA, of: *inputs}
  mean: {class: Mean, of: *inputs}
  variance: {class: Variance, of: *inputs}
  optimised: {class: Optimised, of: *inputs}

metrics:
  aupc: {}
  deletion: {}
  insertion: {}
  road: {}
  comprehensiveness: {}
  sufficiency: {}
  auc_tp: {}
  monotonicity: {}
  faithfulness_correlation: {}
  infidelity: {}
  sensitivity: {}
  randomisation: {}
  mosaic: {}
  complexity: {}
  sparseness: {}
