"""How a layer's values lie over the input.

A shape can't tell: an attention matrix is square too, and tokens may come in windows or after a class token. So each
reading of a shape is tried. Halves of the input are changed, and the layer must change most in the same halves.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor

from seann.basics.seeds import generator

ALIGNED = 0.25  # the least correlation, beyond chance, between where the input changed and where the layer did
LINEAR_MODES = {1: "linear", 2: "bilinear", 3: "trilinear"}  # of `interpolate`, by the number of axes
_MOST_EXTRA_TOKENS = 16  # class, distillation and register tokens


class Layout(NamedTuple):
    """How to read a layer's tensor as a grid."""

    cells: tuple[int, ...]  # along each axis of the input
    channels_last: bool = False
    of_tokens: bool = False  # the cells stand in one row, perhaps with others
    first_token: int = 0
    batch_axis: int = 0

    def grid(self, values: Tensor) -> Tensor:
        """-> (N, channels, *cells)."""
        values = values.movedim(self.batch_axis, 0)
        values = values.movedim(-1, 1) if self.channels_last else values
        return values.flatten(2).narrow(2, self.first_token, math.prod(self.cells)).unflatten(2, self.cells)

    def is_live(self, slopes: Tensor) -> bool:
        """After a transformer's last attention only the class token reaches the logits, and it is no grid's cell."""
        live_cells = int(self.grid(slopes)[0].any(0).sum())
        return live_cells > (min(_MOST_EXTRA_TOKENS, math.prod(self.cells) // 4) if self.of_tokens else 0)


def layouts_of(shape: Sequence[int], size: Sequence[int], batch: int) -> Iterator[Layout]:
    """The grids that a tensor of `shape` could be, in a pass of `batch` inputs of `size`. Captum's comes first."""
    layouts = []
    if shape[0] == batch and math.prod(shape[2 : -len(size)]) == 1 and len(shape) >= len(size) + 2:
        layouts.append(Layout(tuple(shape[-len(size) :])))  # also (N, C, 1, L), from 2-D convolutions of a signal
    if shape[0] == batch and len(shape) == len(size) + 2 > 3:
        layouts.append(Layout(tuple(shape[1:-1]), channels_last=True))
    if len(shape) == 3 and batch in shape[:2]:
        layouts += _token_layouts(shape, size, shape.index(batch))
    for layout in layouts:
        if all(min(2, side) <= cells <= side + 8 for cells, side in zip(layout.cells, size, strict=True)):  # padded
            yield layout


def _token_layouts(shape: Sequence[int], size: Sequence[int], batch_axis: int) -> Iterator[Layout]:
    for channels_last, tokens in ((True, shape[1 - batch_axis]), (False, shape[2])):
        # Along one axis any count makes a grid, so the shape rules nothing out: allow for a class token, and no more.
        most_extra = min(_MOST_EXTRA_TOKENS, max(5, tokens // 5)) if len(size) > 1 else int(channels_last)
        for extra in range(min(most_extra, tokens - 1) + 1):
            if cells := _in_proportion(tokens - extra, size):
                yield from (Layout(cells, channels_last, True, first, batch_axis) for first in {extra, 0})


def _in_proportion(count: int, size: Sequence[int]) -> tuple[int, ...] | None:
    """`count` cells in a grid of the proportions of `size`, if there is one."""
    scale = (count / math.prod(size)) ** (1 / len(size))
    leading = [max(1, round(side * scale)) for side in size[:-1]]
    last, rest = divmod(count, math.prod(leading))
    cells = (*leading, last)
    skews = (abs(cells[a] * size[b] - cells[b] * size[a]) for a, b in combinations(range(len(size)), 2))
    return cells if rest == 0 and all(skew < max(size) for skew in skews) else None


def _along(values: Tensor, axis: int, axes: int) -> Tensor:
    """One value for each place along `axis`, in a shape that broadcasts over all `axes`."""
    return values.view(-1, *[1] * (axes - 1 - axis))


def probes_for(like: Tensor) -> Tensor:
    """Noise in the range of `like`; then, for each axis, the same with its first and with its second half changed."""
    noise, nudge = like.new_tensor(generator(0, "layers").random((2, *like.shape[1:])))
    low, high = like.aminmax()
    probes, size = [noise], like.shape[2:]
    for axis, side in enumerate(size):
        first = _along(torch.arange(side, device=like.device) < side / 2, axis, len(size))
        probes += [noise + 0.2 * (nudge - 0.5) * half for half in (first, ~first)]
    return low + (high - low if high > low else 1) * torch.stack(probes)


def alignment(layout: Layout, responses: list[Tensor]) -> float:
    """How well the cells tell each axis's halves apart, by the probes: the worst correlation, less chance."""
    axes = len(layout.cells)
    if len(responses) < 1 + 2 * axes or len({response.shape for response in responses}) > 1:
        return 0
    clean, *others = (layout.grid(response)[0].float().cpu() for response in responses)
    changes = [(other - clean).norm(dim=0) for other in others]
    correlations = []
    for axis, (cells, first, second) in enumerate(zip(layout.cells, changes[::2], changes[1::2], strict=True)):
        if cells > 1:
            lean = (first - second) / (first + second + 1e-30)
            half = _along(((cells - 1) / 2 - torch.arange(cells)).sign(), axis, axes).expand_as(lean)
            correlations.append(float(torch.stack([lean, half]).flatten(1).corrcoef()[0, 1].nan_to_num()))
    return min(correlations, default=0) - math.prod(layout.cells) ** -0.5
