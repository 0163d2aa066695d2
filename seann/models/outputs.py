"""From whatever a model returns to its logits."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from seann.errors import InputError

_SQUASHING = {
    *(torch.softmax, Tensor.softmax, nn.functional.softmax, torch.special.softmax, torch.ops.aten.softmax.int),
    *(torch.sigmoid, Tensor.sigmoid, torch.special.expit, torch.ops.aten.sigmoid.default),
}


class _LastSquashing(TorchFunctionMode):
    """Keeps what went into the last softmax or sigmoid of a pass, and what came out."""

    before: Tensor
    after: Tensor | None = None

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func in _SQUASHING and args:
            self.before, self.after = args[0], result
        elif result is self.after and func.__name__.endswith("_"):  # changed in place
            self.after = None
        return result

    def undone(self, output: Tensor) -> Tensor:
        """What went in, if `output` is what came out or a reshaped view of it. Unlike a logarithm, this is exact."""
        after = self.after
        same = after is not None and (output.data_ptr(), output.numel()) == (after.data_ptr(), after.numel())
        return self.before.reshape(output.shape) if same and output.is_contiguous() else output


def logits_of(network: nn.Module, inputs: Tensor, task: str, key: str | None = None) -> Tensor:
    """(N, classes), or (N, 1) for a regression. `key` names the output, where there are several.

    A classifier's final softmax or sigmoid is left out. A single logit becomes two classes with the sigmoid's odds.
    """
    with _LastSquashing() as squashing:
        output = network(inputs)
    if not isinstance(output, Tensor):
        output = _choose(output, key)
    if output.ndim > 2 and output.shape[2:].numel() > 1:
        raise InputError(f"the model returns shape {tuple(output.shape)}, not (samples, classes)")
    if task == "regression":
        if output.numel() > len(output):
            raise InputError(f"a regression model returns one value a sample, not {output[0].numel()}")
        return output.reshape(-1, 1)
    logits = squashing.undone(output).reshape(len(output), -1)
    return torch.cat([-logits, logits], 1) / 2 if logits.shape[1] == 1 else logits


def _choose(output: Any, key: str | None) -> Tensor:
    if hasattr(output, "_asdict"):
        output = output._asdict()
    if isinstance(output, (tuple, list)):
        output = dict(enumerate(output))
    parts = {str(name): part for name, part in (output if isinstance(output, Mapping) else vars(output)).items()}
    fitting = [name for name, part in parts.items() if isinstance(part, Tensor) and part.ndim in (1, 2)]
    chosen = key if key is not None else "logits" if "logits" in parts else fitting[0] if len(fitting) == 1 else None
    if str(chosen) not in parts:
        raise InputError(f"the model returns {', '.join(parts)}: name the logits among these with `output`")
    return parts[str(chosen)]
