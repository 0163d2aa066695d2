"""Extremal perturbations (Fong, Patrick and Vedaldi, 2019): the smooth mask of some area that keeps the logit."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import interpolate, pad, pixel_shuffle, unfold

from seann.config.limits import Steps
from seann.config.schema import ProperShare
from seann.explainers.base import GeneralExplainer
from seann.features.blurring import blur
from seann.models.predictor import pick

# The paper's settings. Lengths are shares of the shorter side, from its 224 pixels.
_STEP, _MOST_BLUR, _FINAL_BLUR = 7 / 224, 20 / 224, 0.09
_LEVELS = 8  # of blur
_WIDTH, _REACH, _COLDNESS = 3, 4, 20  # of the smooth maximum, in steps
_MOST_POINTS = 3  # of a mask from one knot to the next, before it is enlarged to the image
_RATE, _MOMENTUM, _ITERATIONS = 0.01, 0.9, 800
_AREA_WEIGHT, _AREA_GROWTH = 300, 1.0035**_ITERATIONS  # at first, and over all iterations


class ExtremalPerturbation(GeneralExplainer):
    """One mask for each of `areas`, in `steps` gradient rows each. The map is their sum, smoothed."""

    needs = ("images", "gradients", "classes")
    optimises = ("insertion:blur",)

    def init_explainer(
        self,
        areas: Annotated[tuple[ProperShare, ...], Field(min_length=1, max_length=32)] = (0.025, 0.05, 0.1, 0.2),
        steps: Steps = _ITERATIONS,
    ) -> None:
        self.areas, self.steps = areas, steps

    def explain(self, x_in: Tensor, **kwargs: Any) -> Tensor:
        masks = self.masks(x_in, self.labels(x_in, kwargs))
        return blur(masks.sum(1, keepdim=True), _FINAL_BLUR * min(x_in.shape[2:]), 2)

    @torch.enable_grad()
    def masks(self, inputs: Tensor, labels: Tensor) -> Tensor:
        """(N, areas, H, W)."""
        model, size, side = self.model.fast(inputs), inputs.shape[2:], min(inputs.shape[2:])
        widths = torch.linspace(_MOST_BLUR * side, 0, _LEVELS).tolist()
        pyramid = torch.stack([blur(inputs, width, 2) if width else inputs for width in widths], 1)
        lattice = [max(2, round(length / max(1, _STEP * side))) for length in size]
        finer = min(_MOST_POINTS, max(1, round(_STEP * side)))
        knots = inputs.new_ones(len(inputs), len(self.areas), *lattice, requires_grad=True)
        areas = inputs.new_tensor(self.areas)[:, None]
        velocity = None
        for step in range(self.steps):
            coarse = _smooth_maximum(knots, finer)
            logits = model(_perturbed(pyramid, interpolate(coarse, size, mode="bilinear")))
            miss = (coarse.flatten(2) - _wanted(coarse.detach().flatten(2), areas)).square().mean(2)
            weight = _AREA_WEIGHT * _AREA_GROWTH ** (step / self.steps)
            reward = pick(logits.view(*knots.shape[:2], -1), labels) - weight * miss
            (slope,) = torch.autograd.grad(reward.sum(), knots)
            velocity = slope if velocity is None else slope.lerp(velocity, _MOMENTUM)
            knots = (knots + _RATE * velocity).clamp(0, 1).detach().requires_grad_()
        return interpolate(_smooth_maximum(knots.detach(), finer), size, mode="bilinear")


def _wanted(masks: Tensor, areas: Tensor) -> Tensor:
    """(N, areas, places): 1 for the highest places, up to each area, and 0 for the rest.

    Equal places share what is left of the area. A mask starts flat, so a sort's order of ties would place the object.
    """
    ordered, count = masks.sort().values, masks.shape[-1]
    lower, not_higher = (torch.searchsorted(ordered, masks, side=side) for side in ("left", "right"))
    return ((areas * count - (count - not_higher)) / (not_higher - lower)).clamp(0, 1)


def _smooth_maximum(knots: Tensor, finer: int) -> Tensor:
    """(N, areas, h, w) -> a finer grid.

    Each knot's value spreads to its neighbours, so that a mask is smooth and still reaches 1.
    """
    between = (torch.arange(finer).to(knots) + 0.5) / finer - 0.5
    along = torch.arange(-_REACH, _REACH + 1).to(knots) - between[:, None]
    distances = torch.hypot(along[:, None, :, None], along[None, :, None, :]).view(finer**2, -1, 1) / _WIDTH
    kernel = (-2 * (distances - 0.5).clamp(min=0).square()).exp()
    padded = pad(
        knots.flatten(0, 1)[:, None], (_REACH,) * 4, "reflect" if min(knots.shape[2:]) > _REACH else "replicate"
    )
    spread = kernel * unfold(padded, 2 * _REACH + 1)[:, None]
    values = (spread * (_COLDNESS * spread).softmax(2)).sum(2).unflatten(2, knots.shape[2:])
    return pixel_shuffle(values, finer)[:, 0].unflatten(0, knots.shape[:2])


def _perturbed(pyramid: Tensor, masks: Tensor) -> Tensor:
    """Levels (N, levels, C, H, W), the sharpest last, and masks (N, areas, H, W) -> (N * areas, C, H, W)."""
    depth = masks[:, :, None] * (_LEVELS - 1)
    lower = depth.detach().floor().clamp(0, _LEVELS - 2)
    index = lower.long().expand(-1, -1, pyramid.shape[2], -1, -1)
    return torch.lerp(pyramid.gather(1, index), pyramid.gather(1, index + 1), depth - lower).flatten(0, 1)
