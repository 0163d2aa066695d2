"""A Gaussian blur along any number of axes."""

from functools import lru_cache

import torch
from torch import Tensor

_LONGEST_BY_MATRIX = 1024


def blur(values: Tensor, width: float, axes: int) -> Tensor:
    """Of the last `axes` axes, with a deviation of `width` places, renormalised at the borders."""
    for axis in range(-axes, 0):
        size = values.shape[axis]
        if size > _LONGEST_BY_MATRIX:
            values = _by_fourier(values.movedim(axis, -1), width).movedim(-1, axis)
            continue
        kernel = _kernel(size, width, values.dtype, values.device)
        values = values @ kernel.T if axis == -1 else (kernel @ values.movedim(axis, -2)).movedim(-2, axis)
    return values


@lru_cache(64)
@torch.inference_mode(False)  # later callers may take gradients
def _kernel(size: int, width: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    places = torch.arange(size, dtype=dtype, device=device)
    return (-((places[:, None] - places) / width).square() / 2).clamp(min=-40).softmax(1)


def _by_fourier(values: Tensor, width: float) -> Tensor:
    """Along the last axis, where a matrix of all pairs of places would be too large."""
    size = values.shape[-1]
    distances = torch.arange(-size, size, device=values.device, dtype=torch.float64).roll(size)
    spectrum = torch.fft.rfft((-(distances / width).square() / 2).exp())

    def convolved(signal: Tensor) -> Tensor:
        return torch.fft.irfft(torch.fft.rfft(signal.double(), 2 * size) * spectrum)[..., :size]

    return (convolved(values) / convolved(values.new_ones(size))).to(values)
