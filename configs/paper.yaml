# The paper's four experiments, through to a verdict on each of its claims. See docs/reproduction.md.
# `--config skip=brain_mri` leaves one out, `--config only=cub` runs one, and `--config samples=8` shortens all.
name: paper

claims: &claims
  SEA-NN is more specific than its inputs:
    {method: sea_published, is: better, than: &inputs [ig, saliency, smooth_ig], metrics: [sparseness, jaccard]}
  SEA-NN is as discriminative as its inputs, or better:
    {method: sea_published, is: no_worse, than: *inputs, metrics: [aupc_logit, deletion, insertion]}

experiments:
  fashion_mnist: {from: configs/fashion_mnist.yaml, seeds: [0, 1, 2]}
  cub: {from: configs/cub.yaml}
  tiny_imagenet: {from: configs/tiny_imagenet.yaml}
  brain_mri:
    from: configs/brain_mri.yaml
    model: {kind: timm, name: resnet18.a1_in1k, train: head} # as in our tables. Without this line, the paper's VGG-11
    claims:
      <<: *claims
      SEA-NN is as discriminative as its inputs, or better:
        {method: sea_published, is: no_worse, than: *inputs, metrics: [aupc, deletion, insertion]}
