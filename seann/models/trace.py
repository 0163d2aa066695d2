"""Watch one pass for the steps that can hide part of a model from its gradient."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import BackwardCFunction
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

_STEPWISE = {"round", "floor", "ceil", "trunc", "fix", "sign", "sgn", "heaviside", "floor_divide", "floordiv"}
_STEPWISE |= {"frac", "remainder", "fmod", "mod"}
_LEAVING = {"item", "tolist", "numpy", "array", "float", "int", "bool", "register_hook"}


class Trace(TorchFunctionMode):
    """Run a model inside it, on inputs that require a gradient."""

    def __init__(self) -> None:
        super().__init__()
        self.leaves_autograd = False  # often harmless, as where a comparison picks a branch
        self.makes_indices = False  # an input is cast to whole numbers
        self.adds_back = False  # x + (step(x) - x).detach(), which asks for a straight-through gradient
        self.convolved: list[tuple[int, ...]] = []  # one sample's shape, as each convolution gets it
        self._subtracted: dict[int, Tensor] = {}

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "").partition(".")[0].strip("_")  # an exported model calls `round.default`
        # In x.type_as(y) and its like, y lends only its type or shape.
        read = args[:1] if name == "to" or name.endswith("_as") else (args, kwargs)
        tensors = [leaf for leaf in tree_leaves(read) if isinstance(leaf, Tensor)]
        live = [tensor for tensor in tensors if tensor.requires_grad]
        result = func(*args, **(kwargs or {}))
        if name in ("conv1d", "conv2d", "conv3d"):
            self.convolved.append(tuple(tensors[0].shape[1:]))
        if name in ("add", "sub", "iadd", "isub") and len(tensors) == 2:
            self._note_sum(name, tensors, live)
        if not live or name.startswith("new") or name.endswith("_like"):
            return result
        made = [leaf for leaf in tree_leaves(result) if isinstance(leaf, Tensor)]
        cut = bool(made) and not any(tensor.requires_grad for tensor in made)
        steps = name in _STEPWISE or (kwargs or {}).get("rounding_mode") is not None
        self.leaves_autograd |= cut or steps or (name in _LEAVING and not made) or not torch.is_grad_enabled()
        self.makes_indices |= cut and torch.is_grad_enabled() and made[0].dtype in (torch.int32, torch.int64)
        return result

    def _note_sum(self, name: str, tensors: list[Tensor], live: list[Tensor]) -> None:
        if len(live) == 1 and tensors[0].shape == tensors[1].shape:
            cancels = tensors[0].data_ptr() == tensors[1].data_ptr()
            self.adds_back |= cancels or live[0].data_ptr() in self._subtracted
        if name.endswith("sub"):
            self._subtracted |= {tensor.data_ptr(): tensor for tensor in tensors}  # held, so that addresses stay theirs


def steps_behind(last: Any, without: Any = None) -> Iterator[Any]:
    """Every node of autograd's graph from the node `last` back, on paths that don't pass `without`."""
    waiting, seen = [last], {without}
    while waiting:
        node = waiting.pop()
        if node is not None and node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
            yield node


def has_own_backward(output: Tensor) -> bool:
    """Whether an `autograd.Function` or a module's backward hook lies behind `output`."""
    return any(isinstance(node, BackwardCFunction) for node in steps_behind(output.grad_fn))
