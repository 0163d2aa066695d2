"""Tiny Hugging Face models with random weights, saved to a folder as the hub's are."""

import torch
import transformers

ANIMALS = ["tabby, tabby cat", "<b>dog</b>", "crane", "crane", "$goose$"]


def picture_classifier(folder, kind):
    torch.manual_seed(0)
    names = {"id2label": dict(enumerate(ANIMALS))}
    if kind == "resnet":
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], **names)
        processor = transformers.ConvNextImageProcessor(size={"shortest_edge": 32}, crop_pct=0.8)
    else:
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
        config = transformers.ViTConfig(image_size=32, patch_size=8, initializer_range=0.3, **sizes, **names)
        processor = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
    transformers.AutoModelForImageClassification.from_config(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)
