# Probed SEA-NN beside its inputs, its rivals and the controls. The experiments on other architectures have only probing and its inputs.
name: probing

experiments:
  fashion_probing: {from: configs/fashion_probing.yaml}
  fashion_second_cnn:
    <<: &ratios
      explainers:
        ig: {class: IntegratedGradients}
        saliency: {class: Saliency}
        smooth_ig: {class: IntegratedGradients, params: {noise_draws: 3}}
      ensembles:
        probed: {class: ProbedSEA, of: &inputs [ig, saliency, smooth_ig]}
        mean: {class: Mean, of: *inputs}
      metrics: {deletion: {}, insertion: {}, deletion_blur: {metric: deletion, params: {fill: blur}}, road: {}, aupc: {}}
    model: {kind: custom, factory: "configs/second_cnn.py:network", train: all}
  imagenet: {from: configs/imagenet.yaml}
  imagenet_resnet50: {<<: *ratios, from: configs/imagenet.yaml, samples: 4, model: {kind: timm, name: resnet50.a1_in1k}}
  imagenet_search: {from: configs/imagenet_search.yaml}
  pets: {from: configs/pets.yaml}
