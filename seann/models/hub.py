"""Models of Hugging Face's transformers, from its hub or from a folder. No code of theirs is run."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from functools import cache
from typing import Any

from seann.basics.errors import InputError
from seann.config.tasks import Task

WRAP = "give a function that returns a row of scores for each input"
# Heads that answer for parts of an input. Their weights may fit a classifier's, which would then mean nothing.
_OTHER_HEADS = ("TokenClassification", "QuestionAnswering", "MultipleChoice", "ObjectDetection", "Segmentation")
_TASKS: dict[str, Task] = {
    "multi_label_classification": "multilabel",
    "regression": "regression",
    "sigmoid": "multilabel",
    "softmax": "classification",
}


def transformers() -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError("Hugging Face models need transformers: pip install 'seann[transformers]'") from None
    return transformers


def fetched(loader: str, name: str, **options: Any) -> Any:
    """What a class of transformers loads. A copy on this machine comes first, since compute nodes may be offline."""
    load = getattr(transformers(), loader).from_pretrained
    options |= {"trust_remote_code": False}
    with suppress(OSError):
        return load(name, local_files_only=True, **options)
    return load(name, **options)


def tokenizer_of(name: str) -> Any:
    """Without its files, transformers makes up one that knows no word."""
    for is_local in (True, False):
        with suppress(OSError, ValueError, TypeError) if is_local else nullcontext():
            found = transformers().AutoTokenizer.from_pretrained(
                name, local_files_only=is_local, trust_remote_code=False
            )
            if len(found) > len(found.all_special_ids) + 1:
                return found
    raise InputError("no tokenizer is stored with it; save one there, or give a pipeline that has one")


def pretrained(loader: str, name: str, **options: Any) -> Any:
    """The model, unless its file lacks some weights: transformers would draw those at random."""
    network, loading = fetched(loader, name, output_loading_info=True, **options)
    refuse_other_heads(network.config.architectures)
    if missing := sorted(key for key in loading["missing_keys"] if not key.endswith("num_batches_tracked")):
        raise InputError(f"it has no trained weights for {', '.join(missing[:3])}; name one that is fine-tuned")
    return network


def untrained(loader: str, name: str, **options: Any) -> Any:
    return getattr(transformers(), loader).from_config(fetched("AutoConfig", name, **options))


def loader_for(name: str) -> str:
    """The class that loads it: as a language model if it was saved as one, or else as a classifier."""
    config = fetched("AutoConfig", name)
    if any(own.endswith(("CausalLM", "LMHeadModel", "ConditionalGeneration")) for own in config.architectures or ()):
        return "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"
    reads_pictures = type(config) in transformers().MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING
    return "AutoModelForImageClassification" if reads_pictures else "AutoModelForSequenceClassification"


def refuse_other_heads(classes: Iterable[str] | None) -> None:
    """`classes` are the names of a model's class, or of those that it was saved from."""
    for name in (name for name in classes or () if name.endswith(_OTHER_HEADS)):
        raise InputError(f"it is a {name}, and no classifier of whole inputs; {WRAP}")


def most_tokens(tokenizer: Any, config: Any) -> int:
    return min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", None) or 10**9)


def classes_in(config: Any) -> list[str]:
    return [str(config.id2label[place]) for place in range(config.num_labels)]


def task_in(config: Any, pipeline: Any = None) -> Task:
    """A pipeline's `function_to_apply` overrules the model's config. One logit is two classes either way."""
    applied = getattr(pipeline, "_postprocess_params", {}).get("function_to_apply")
    if applied and config.num_labels > 1 and applied.value in _TASKS:
        return _TASKS[applied.value]
    return _TASKS.get(getattr(config, "problem_type", None) or "", "classification")


def preprocessing_by(processor: Any) -> Callable[[Any], Any]:
    """From a PIL image to the model's input (C, H, W)."""
    return lambda picture: processor(picture, return_tensors="pt")["pixel_values"][0]


@cache
def processor_of(name: str) -> Callable[[Any], Any]:
    return preprocessing_by(fetched("AutoImageProcessor", name))
