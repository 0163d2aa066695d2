"""Tiny Hugging Face models with random weights, saved to a folder as the hub's are."""

import re

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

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


WORDS = re.findall(r"\w+", "the film was not very good bad long plot who built tower eiffel rain bread context")


def tokenizer(with_special=True, **options):
    """It splits some words in two, as a real one does."""
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, "##s", "##ness", ",", ".", ":", "?"]
    own = Tokenizer(models.WordPiece({piece: place for place, piece in enumerate(pieces)}, unk_token="[UNK]"))
    own.normalizer, own.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.BertPreTokenizer()
    if with_special:
        own.post_processor = processors.TemplateProcessing(
            "[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
        )
    names = {"pad_token": "[PAD]", "unk_token": "[UNK]", "mask_token": "[MASK]", "eos_token": "[SEP]"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=own, **names, **options)


def text_model(folder, kind):
    torch.manual_seed(0)
    own = tokenizer(with_special=kind in ("classifier", "t5"), model_max_length=24 if "classifier" in kind else 200)
    shared = {"vocab_size": len(own), "id2label": {0: "NEGATIVE", 1: "POSITIVE"}}
    decoder = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 200, "initializer_range": 0.5, "eos_token_id": 3}
    if kind == "classifier":
        config = transformers.DistilBertConfig(
            dim=16, n_layers=1, n_heads=2, hidden_dim=16, initializer_range=0.4, **shared
        )
        model = transformers.DistilBertForSequenceClassification(config)
    elif kind == "decoder classifier":
        model = transformers.GPT2ForSequenceClassification(transformers.GPT2Config(**decoder, **shared))
    elif kind == "t5":
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
        config = transformers.T5Config(decoder_start_token_id=0, eos_token_id=3, **sizes, **shared)
        model = transformers.T5ForConditionalGeneration(config)
    else:
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**decoder, **shared))
        own.chat_template = "[CLS] {{ messages[0].content }} [MASK]" if kind == "chat" else None
    model.save_pretrained(folder)
    own.save_pretrained(folder)
    return str(folder)
