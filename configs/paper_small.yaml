# The Fashion-MNIST part of paper.yaml, on the bundled subset. It needs no network.
name: paper_small
seeds: [0, 1, 2]

experiments:
  fashion_mnist: {from: configs/fashion_mnist.yaml, data: {kind: fashion_mnist}, samples: 170}

claims:
  SEA-NN is more specific than its inputs:
    {method: sea_published, is: better, than: &inputs [ig, saliency, smooth_ig], metrics: [sparseness]}
  SEA-NN is as discriminative as its inputs, or better:
    {method: sea_published, is: no_worse, than: *inputs, metrics: [aupc_logit, deletion, insertion]}
