"""Features: the grid cells of an image, or the source columns of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seann.errors import InputError
from seann.layout import cell_owners


@dataclass(frozen=True)
class Features:
    """Which feature each value of an input belongs to. A cell holds all its channels."""

    input_shape: tuple[int, ...]  # (C, H, W) or (D,)
    shape: tuple[int, ...]  # (rows, columns) of the grid, or (n,)
    owner: Tensor  # (H, W) or (D,)
    limits: Tensor | None = None  # (2, ...) lowest and highest input values, where they are known

    @classmethod
    def of(
        cls,
        inputs: Tensor,
        grid: int | Sequence[int] = 28,
        columns: Sequence[int] | None = None,
        limits: Tensor | None = None,
    ) -> "Features":
        """For images (N, C, H, W), `grid` cells or one a pixel, whichever is fewer.

        For a table (N, D), `columns` numbers the source column of each of the D inputs.
        """
        shape = tuple(inputs.shape[1:])
        if inputs.ndim == 2:
            owner = (
                torch.arange(shape[0]) if columns is None else torch.as_tensor(columns).unique(return_inverse=True)[1]
            )
            if owner.shape != shape:
                raise InputError(f"columns has {len(owner)} entries, but the inputs have {shape[0]}")
            count = int(owner.max()) + 1
            # With one input a column, a map by feature can't be told from one by input. So both have the inputs' order.
            owner = torch.arange(count) if count == shape[0] else owner
            return cls(shape, (count,), owner.to(inputs.device), limits)
        if inputs.ndim != 4:
            raise InputError(f"inputs must be images (N, C, H, W) or a table (N, D), not {tuple(inputs.shape)}")
        cells, owners = cell_owners(shape[1:], grid)
        return cls(shape, cells, torch.from_numpy(owners).to(inputs.device), limits)

    @property
    def n(self) -> int:
        return torch.Size(self.shape).numel()

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 2

    def spread(self, values: Tensor) -> Tensor:
        """(..., n) -> (..., 1, H, W) or (..., D), which broadcasts against inputs."""
        if self.shape != self.owner.shape or not self.is_image:
            values = values.index_select(-1, self.owner.flatten())
        return values.unflatten(-1, (1, *self.owner.shape)) if self.is_image else values

    def total(self, values: Tensor) -> Tensor:
        """(N, C, H, W) or (N, D) -> (N, n) float64 sums. Double precision keeps equal features equal."""
        flat = (values.double().sum(1) if self.is_image else values.double()).flatten(1)
        if self.is_image and self.shape == self.owner.shape:
            return flat
        return flat.new_zeros(len(flat), self.n).index_add_(1, self.owner.flatten(), flat)

    def pool(self, maps: Tensor) -> Tensor:
        """Maps per input value, pixel or feature -> (N, n): summed over channels or parts, averaged over a cell."""
        shape = tuple(maps.shape[1:])
        if shape in {(self.n,), self.shape, (1, *self.shape)}:
            return maps.flatten(1).float()
        if not self.is_image and shape == self.input_shape:
            return self.total(maps).float()
        pixels = tuple(self.owner.shape)
        for known in (self.input_shape, (1, *pixels)):
            if self.is_image and shape in {known, (torch.Size(known).numel(),), known[1:] if known[0] == 1 else ()}:
                return (self.total(maps.reshape(-1, *known)) / self.owner.flatten().bincount()).float()
        raise InputError(
            f"maps have shape {tuple(maps.shape)}; expected (n_samples, {self.n}), "
            f"or the inputs' shape (n_samples, {', '.join(map(str, self.input_shape))})"
        )

    def value_range(self, sample: Tensor) -> tuple[Tensor, Tensor]:
        """The range that noise for one sample is drawn from: the known limits, or else the sample's own."""
        if self.limits is None:
            return sample.min(), sample.max()
        return self.limits[0], self.limits[1]


def chunk_size(input_shape: Sequence[int]) -> int:
    """How many samples to explain at a time."""
    return 256 if len(input_shape) == 1 else 32 if torch.Size(input_shape).numel() < 5000 else 8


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
