"""Extremal perturbations (Fong, Patrick and Vedaldi, 2019): the smooth mask of some area that keeps the logit."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import interpolate, unfold

from seann.config.limits import Steps
from seann.config.schema import ProperShare
from seann.explainers.base import GeneralExplainer
from seann.features.blurring import blur
from seann.models.predictor import pick

# The paper's settings. Lengths are shares of the shorter side, from its 224 pixels.
_STEP, _MOST_BLUR, _FINAL_BLUR = 7 / 224, 20 / 224, 0.09
_LEVELS = 8  # of blur
_WIDTH, _REACH, _COLDNESS = 3, 4, 20  # of the smooth maximum, in steps
_RATE, _MOMENTUM, _ITERATIONS = 0.01, 0.9, 800
_AREA_WEIGHT, _AREA_GROWTH = 300, 1.0035**_ITERATIONS  # at first, and over all iterations


class ExtremalPerturbation(GeneralExplainer):
    """One mask for each of `areas`, in `steps` gradient rows each. The map is their sum, smoothed."""

    needs = ("images", "gradients", "classes")
    optimises = ("insertion:blur",)
    batched = True

    def init_explainer(
        self,
        areas: Annotated[tuple[ProperShare, ...], Field(min_length=1, max_length=32)] = (0.025, 0.05, 0.1, 0.2),
        steps: Steps = _ITERATIONS,
    ) -> None:
        self.areas, self.steps = areas, steps

    def explain(self, x_in: Tensor, **kwargs: Any) -> Tensor:
        return self.model.in_groups(self._maps, len(self.areas), x_in, self.labels(x_in, kwargs))

    def _maps(self, inputs: Tensor, labels: Tensor) -> Tensor:
        return blur(self.masks(inputs, labels).sum(1, keepdim=True), _FINAL_BLUR * min(inputs.shape[2:]), 2)

    @torch.enable_grad()
    def masks(self, inputs: Tensor, labels: Tensor) -> Tensor:
        """(N, areas, H, W)."""
        model, size, side = self.model.fast(inputs), inputs.shape[2:], min(inputs.shape[2:])
        widths = torch.linspace(_MOST_BLUR * side, 0, _LEVELS).tolist()
        pyramid = torch.stack([blur(inputs, width, 2) if width else inputs for width in widths], 1)
        lattice = [max(2, round(length / max(1, _STEP * side))) for length in size]
        knots = inputs.new_ones(len(inputs), len(self.areas), *lattice, requires_grad=True)
        places = torch.linspace(1, 0, lattice[0] * lattice[1]).to(inputs)
        wanted = (places < inputs.new_tensor(self.areas)[:, None]).to(inputs)  # a mask's values, when sorted
        velocity, stretch = None, _ITERATIONS / self.steps  # fewer steps go the same way in longer strides
        for step in range(self.steps):
            coarse = _smooth_maximum(knots)
            logits = model(_perturbed(pyramid, interpolate(coarse, size, mode="bilinear")))
            miss = (coarse.flatten(2).sort().values - wanted).square().mean(2)
            weight = _AREA_WEIGHT * _AREA_GROWTH ** (step / self.steps)
            reward = pick(logits.view(*knots.shape[:2], -1), labels) - weight * miss
            (slope,) = torch.autograd.grad(reward.sum(), knots)
            velocity = slope if velocity is None else slope.lerp(velocity, _MOMENTUM**stretch)
            knots = (knots + _RATE * stretch * velocity).clamp(0, 1).detach().requires_grad_()
        return interpolate(_smooth_maximum(knots.detach()), size, mode="bilinear")


def _smooth_maximum(knots: Tensor) -> Tensor:
    """(N, areas, h, w): each knot's value spreads to its neighbours, so that a mask is smooth and still reaches 1."""
    offsets = torch.arange(-_REACH, _REACH + 1).to(knots)
    distances = torch.hypot(offsets[:, None], offsets).flatten() / _WIDTH
    kernel = (-2 * (distances - 0.5).clamp(min=0).square()).exp()[:, None]
    spread = kernel * unfold(knots.flatten(0, 1)[:, None], 2 * _REACH + 1, padding=_REACH)
    return (spread * (_COLDNESS * spread).softmax(1)).sum(1).view_as(knots)


def _perturbed(pyramid: Tensor, masks: Tensor) -> Tensor:
    """Levels (N, levels, C, H, W), the sharpest last, and masks (N, areas, H, W) -> (N * areas, C, H, W)."""
    depth = masks[:, :, None] * (_LEVELS - 1)
    lower = depth.detach().floor().clamp(0, _LEVELS - 2)
    index = lower.long().expand(-1, -1, pyramid.shape[2], -1, -1)
    return torch.lerp(pyramid.gather(1, index), pyramid.gather(1, index + 1), depth - lower).flatten(0, 1)
