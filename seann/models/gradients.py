"""Does a model's gradient account for its output?

If a pass never leaves autograd, it does. If one does, steps in the input are tried, and each step's change in the
output is set against the slopes at its two ends. A sound gradient foresees short steps. It misses a branch that it
doesn't see at every length, and a jump however closely one looks.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import torch
from torch import Tensor

from seann.basics.seeds import generator
from seann.models.numerics import is_large
from seann.models.trace import Trace, has_own_backward

_NEGLIGIBLE = 0.03  # the share of the output's movement that a gradient may miss
_LENGTHS = (1e-3, 1e-4, 1e-2, 1e-5, 1e-1)  # of short steps: curvature spoils the long ones, and rounding the short
_STEPS, _ZOOMS = 8, 3  # along a path, and how often its worst step is divided again
_CUT = "such as a cast to integers, `detach`, `no_grad`, rounding or NumPy"

Logits = Callable[[Tensor], Tensor]


class Gradient(NamedTuple):
    fault: str | None  # why gradient methods would mislead
    plain: bool = False  # the model does nothing to autograd, so tracing it into a graph loses nothing


class _Path(NamedTuple):
    points: Tensor  # (steps + 1, ...) inputs on a straight line
    values: Tensor  # (steps + 1,)
    slopes: Tensor  # (steps + 1,), for one step's length
    last_bit: float  # of the values, in single precision

    @property
    def changes(self) -> Tensor:
        return self.values.diff().nan_to_num(0, 0, 0)

    @property
    def misses(self) -> Tensor:
        """How far each change lies outside the slopes at its ends. One bend or kink within a step leaves it inside."""
        low, high = torch.stack([self.slopes[:-1], self.slopes[1:]]).aminmax(dim=0)
        return (self.changes - self.changes.clamp(low, high)).abs().nan_to_num(0, 0)


def examine(logits: Logits, in_double: Callable[[], Logits], rows: Tensor, trace: Trace) -> Gradient:
    """`in_double` makes the model in double precision."""
    inputs = rows[: 1 if is_large(rows) else None].clone().requires_grad_()
    try:
        with torch.enable_grad():
            with trace:
                output = logits(inputs)
            own_backward = has_own_backward(output)
            slopes = _slopes(_mixed(output), inputs) if output.requires_grad else None
    except Exception as error:
        return Gradient(f"it fails when asked for one ({type(error).__name__}: {error})")
    if slopes is None:
        return Gradient(f"no gradient reaches its inputs: a step cuts the path, {_CUT}")
    others = (_follow(logits, row, row, steps=1).slopes for row in rows[len(inputs) : -1])
    if not slopes.flatten(1).isfinite().all(1).any() and not any(other.isfinite().all() for other in others):
        return Gradient("its gradient is NaN or infinite, as that of a square root is at zero")
    if not (trace.leaves_autograd or own_backward):
        return Gradient(None, plain=True)

    paths = [_follow(logits, start, end) for start, end in _journeys(rows)]
    straight_through = (own_backward or trace.adds_back) and not trace.makes_indices
    if straight_through and _points_the_right_way(paths):
        return Gradient(None)
    if _missed(paths) > _NEGLIGIBLE and _has_jump(logits, paths, tries=1 if is_large(rows) else 6):
        return Gradient(f"its output jumps where its gradient shows nothing: a step cuts a path, {_CUT}")
    missed = _missed_on_short_steps(logits, rows, _LENGTHS)
    if missed > _NEGLIGIBLE:  # single precision may have no length to offer, as where the outputs are far from zero
        with suppress(Exception):
            missed = min(missed, _missed_on_short_steps(in_double(), rows.double(), (1e-7,)))
    if missed > _NEGLIGIBLE:
        return Gradient(f"its gradient misses about {missed:.0%} of how its output moves: a step cuts a path, {_CUT}")
    return Gradient(None)


def _mixed(output: Tensor) -> Tensor:
    """(N, outputs) -> (N,): one number in which every output has a part."""
    return output @ output.new_tensor(generator(0, "gradient check").standard_normal(output.shape[1]))


def _slopes(values: Tensor, inputs: Tensor) -> Tensor | None:
    return torch.autograd.grad(values.sum(), inputs, allow_unused=True)[0]


def _journeys(rows: Tensor) -> list[tuple[Tensor, Tensor]]:
    """From the first row to the others, and to where each value is removed or, if it is zero already, is one."""
    first = rows[0]
    odd = (torch.arange(first.numel(), device=rows.device) % 2 == 1).view_as(first)
    others = [first * odd, first * ~odd, first.where(first != 0, 1), *rows[1 : 2 if is_large(rows) else None]]
    return [(first, other) for other in others if not torch.equal(first, other)]


def _follow(logits: Logits, start: Tensor, end: Tensor, steps: int = _STEPS) -> _Path:
    points = torch.stack([torch.lerp(start, end, share) for share in torch.linspace(0, 1, steps + 1).tolist()])
    with torch.enable_grad():
        output = logits(points.requires_grad_())
        values = _mixed(output.double())
        gradients = _slopes(values, points)
    assert gradients is not None
    slopes = (gradients * (end - start)).flatten(1).sum(1) / steps
    last_bit = torch.finfo(torch.float32).eps * float(output.detach().nan_to_num(0, 0, 0).norm(dim=1).max())
    return _Path(points.detach(), values.detach(), slopes.double(), last_bit)


def _missed(paths: list[_Path]) -> float:
    """The share of the output's movement along `paths` that the slopes miss."""
    movement = sum(float(path.changes.abs().sum()) for path in paths)
    missed = sum(float(path.misses.sum()) for path in paths)
    return missed / max(movement, missed, 1e-300)


def _points_the_right_way(paths: list[_Path]) -> bool:
    """All that a straight-through gradient promises. One that is reversed or switched off fails."""
    actual = torch.stack([path.changes.sum() for path in paths])
    foreseen = torch.stack([torch.trapezoid(path.slopes) for path in paths]).nan_to_num(0, 0, 0)
    opposed = foreseen @ actual < -0.7 * foreseen.norm() * actual.norm()
    return bool(foreseen.norm() >= _NEGLIGIBLE * actual.norm() and not opposed)


def _has_jump(logits: Logits, paths: list[_Path], tries: int) -> bool:
    """Closes in on the steps that were missed most. A curve straightens out, and a jump stays."""
    steps = [(float(miss), path, step) for path in paths for step, miss in enumerate(path.misses)]
    for _, path, step in sorted(steps, key=lambda entry: -entry[0])[:tries]:
        for _ in range(_ZOOMS):
            path = _follow(logits, path.points[step], path.points[step + 1])
            step = int(path.misses.argmax())
        if path.misses[step] > max(0.5 * float(path.changes.abs().sum()), 200 * path.last_bit):
            return True
    return False


def _missed_on_short_steps(logits: Logits, rows: Tensor, lengths: tuple[float, ...]) -> float:
    """The least share that the slopes miss, over steps of each length in random directions."""
    count = 3 if is_large(rows) else 16
    draws = generator(0, "short steps").random((2, count, *rows.shape[1:]))
    # From inside the data, and by each input's own size, so that no index leaves its table.
    sizes = rows.abs().amax(0).where(rows.any(0), 0.5)
    starts = [rows[place % len(rows)] * rows.new_tensor(0.8 + 0.1 * draws[0, place]) for place in range(count)]
    moves = sizes * rows.new_tensor(draws[1] - 0.5)
    least = 1.0
    for length in lengths:
        paths = [_follow(logits, start, start + length * move, 1) for start, move in zip(starts, moves, strict=True)]
        moved = any(path.changes.any() for path in paths)
        least = min(least, _missed(paths)) if moved or length == max(_LENGTHS) else least
        if least <= _NEGLIGIBLE:
            break
    return least
