"""Ask the model which features would make a set better: more telling when kept, and more missed when removed."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from seann.grid import Features
from seann.models.predictor import Predictor, pick
from seann.submodular.dsf import Array

# On images, the shares of steps that fill with noise and with a flat grey; the rest fill with zero. With zero
# alone the ranking fits the artefacts of that one fill. Blur and inpainting are left for the metrics.
NOISE, GREY = 0.22, 0.22
KEEP_VARIED = 0.6  # the kept set sees those fills less often
KEEP_WEIGHT = 1.2
FOCUS, MARGIN_SCALE = 0.65, 3.0  # how much less a side counts once the model has clearly gone its way
MEMORY = 50  # steps that the estimate without gradients draws on


class Probe:
    """For a group of samples. Uses gradients where the model has them, and forward passes alone where not."""

    def __init__(
        self,
        model: Predictor,
        features: Features,
        inputs: Tensor,
        labels: Tensor,
        streams: Sequence[np.random.Generator],
    ) -> None:
        self.model, self.features, self.inputs, self.streams = model.fast(inputs), features, inputs, streams
        self.labels = labels.repeat(2)
        self.differentiable = model.findings.gradient_fault is None
        self.history: list[tuple[Tensor, Tensor]] = []
        with torch.no_grad():
            self.clean = self.model(inputs).repeat(2, 1) if model.task == "regression" else None

    def steps_within(self, budget: int) -> int:
        return (budget - (self.clean is not None)) // (2 if self.differentiable else 4)

    def __call__(self, membership: Array, step: int) -> tuple[Array, Array]:
        """For a soft set (N, n), kept and removed: what each feature would add (2, N, n), and weights (2, N)."""
        turn = (step * (2**0.5 - 1) + 0.9) % 1
        fills = torch.stack([self._fill(turn / KEEP_VARIED), self._fill(turn)])
        if self.differentiable:
            masks = torch.from_numpy(membership).to(self.inputs).repeat(2, 1, 1).requires_grad_()
            with torch.enable_grad():
                merits = self._merits(masks, fills)
                signals = torch.autograd.grad(merits.sum(), masks)[0]
        else:
            merits, signals = self._by_differences(membership, fills)
        merits, signals = merits.nan_to_num(), signals.nan_to_num(0, 0, 0)  # a probe that fails teaches nothing
        settled = 0.5 if self.clean is not None else (merits.detach().double() / MARGIN_SCALE).sigmoid().cpu().numpy()
        weights = (1 + FOCUS * (1 - 2 * settled)) * np.array([[KEEP_WEIGHT], [1.0]])
        return signals.double().cpu().numpy(), weights

    @torch.no_grad()
    def _by_differences(self, membership: Array, fills: Tensor) -> tuple[Tensor, Tensor]:
        """Draw two hard sets from the soft one, and regress all differences in merit so far on those in the sets."""
        draws = np.stack([stream.random(self.features.n) for stream in self.streams])
        first, second = (torch.from_numpy(side < membership).to(self.inputs) for side in (draws, 1 - draws))
        merits, others = (self._merits(masks.repeat(2, 1, 1), fills) for masks in (first, second))
        self.history = [
            *self.history[-MEMORY:],
            ((first - second).double(), (merits - others).T.double().nan_to_num(0, 0, 0)),
        ]
        moves, changes = (torch.stack(column, 1) for column in zip(*self.history, strict=True))
        gram = moves @ moves.mT + torch.eye(moves.shape[1]).to(moves)
        return merits, (moves.mT @ torch.linalg.solve(gram, changes)).permute(2, 0, 1)

    def _merits(self, masks: Tensor, fills: Tensor) -> Tensor:
        """(2, N): the target's margin with the set kept, and minus its margin with the set removed."""
        shown = self.features.spread(torch.stack([masks[0], 1 - masks[1]]))
        logits = self.model(torch.lerp(fills, self.inputs, shown).flatten(0, 1))
        if self.clean is not None:
            margins = self.model.response(logits, self.labels, self.clean)
        elif self.model.task == "multilabel":
            margins = pick(logits, self.labels)
        else:
            margins = pick(logits, self.labels) - logits.scatter(1, self.labels[:, None], -torch.inf).logsumexp(1)
        return margins.view(2, -1) * margins.new_tensor([[1], [-1]])

    def _fill(self, turn: float) -> Tensor:
        if not self.features.is_image or turn >= NOISE + GREY:
            return torch.zeros_like(self.inputs)
        shape = self.inputs.shape[1:] if turn < NOISE else (1, 1, 1)
        draws = np.stack([stream.random(shape, np.float32) for stream in self.streams])
        low, high = self.inputs.amin((2, 3), keepdim=True), self.inputs.amax((2, 3), keepdim=True)
        return (low + (high - low) * torch.from_numpy(draws).to(self.inputs)).expand_as(self.inputs)
