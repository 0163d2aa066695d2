"""Tensors from what a user or a plugin gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seann.basics.errors import InputError


def checked(
    values: Any, what: str, device: torch.device | str, ids: Sequence[Any] | None = None, finite: bool = True
) -> Tensor:
    """A tensor, array or DataFrame from outside -> a real tensor with one row for each of `ids`."""
    try:
        tensor = _as_tensor(values).to(device)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{what} must be one tensor, array or DataFrame of real numbers ({error})") from None
    if tensor.ndim < 2 or 0 in tensor.shape[1:] or (ids is not None and len(tensor) != len(ids)):
        count = "one row a sample" if ids is None else f"{len(ids)} samples"
        raise InputError(f"{what} have shape {tuple(tensor.shape)}; expected {count} along the first of 2+ axes")
    bad = (~tensor.isfinite()).flatten(1).any(1).nonzero().flatten().tolist() if finite else []
    if bad:
        raise InputError(f"{what} hold NaN or infinity for sample {bad[0] if ids is None else ids[bad[0]]}")
    return tensor


def _as_tensor(values: Any) -> Tensor:
    if isinstance(values, tuple) and len(values) == 1 and isinstance(values[0], Tensor):  # as Captum passes them
        values = values[0]
    if isinstance(values, (tuple, list)) and any(isinstance(part, Tensor) for part in values):
        raise ValueError(f"got {len(values)} tensors; stack samples, and for a model of several inputs fix the others")
    if hasattr(values, "dtypes"):  # a DataFrame
        if others := [name for name, kind in values.dtypes.items() if kind.kind not in "biuf"]:
            raise ValueError(f"the columns {others} are not numbers; encode them, or use a config's `kind: table`")
        values = values.to_numpy(np.result_type(np.float32, *(kind.type for kind in values.dtypes)), na_value=np.nan)
    if hasattr(values, "__array__") and not isinstance(values, Tensor):
        values = np.array(values)  # torch takes neither negative strides nor read-only memory
    tensor = torch.as_tensor(values).detach()
    if tensor.is_complex() or tensor.layout != torch.strided:
        raise ValueError("got complex or sparse values")
    return tensor.clone() if tensor.is_inference() else tensor
