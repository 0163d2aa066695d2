# SEA-NN's default thresholds and the paper's, on two classifiers.
name: thresholds

experiments:
  fashion_thresholds: {from: configs/fashion_thresholds.yaml}
  fashion_thresholds_second_cnn:
    from: configs/fashion_thresholds.yaml
    model: {kind: custom, factory: "configs/second_cnn.py:network", train: all}
