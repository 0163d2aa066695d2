"""Ask the model which features would make a set better: more telling when kept, and more missed when removed."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from seann.features.space import FeatureSpace
from seann.features.values import ValueSpace
from seann.models.masking import over_draws
from seann.models.predictor import Predictor
from seann.submodular.dsf import Array
from seann.submodular.greedy import top

# The shares of steps that fill with noise and with a flat level, where the features have such fills. The rest remove
# as the features do. With that alone the ranking fits its artefacts. Blur and inpainting are left for the metrics.
NOISE, GREY = 0.25, 0.25
KEEP_VARIED = 0.5  # the kept set sees those fills less often
FOCUS, MARGIN_SCALE = 0.65, 3.0  # how much less a side counts once the model has clearly gone its way
MEMORY = 50  # steps that the estimate without gradients draws on
TESTED_SHARES = 0.01, 0.03, 0.08, 0.16, 0.3, 0.5  # the sets on which rankings are compared
Fills = tuple[Tensor | None, Tensor | None]  # with the set kept, and with it removed


def has_gradients(model: Predictor, features: FeatureSpace) -> bool:
    return model.findings.gradient_fault is None and "values" not in features.lacks and features.can_fade


class Probe:
    """For a group of samples. Uses gradients where the model has them, and forward passes alone where not."""

    def __init__(
        self,
        model: Predictor,
        features: FeatureSpace,
        inputs: Tensor,
        labels: Tensor,
        streams: Sequence[np.random.Generator],
    ) -> None:
        self.model, self.features, self.inputs, self.streams = model, features, inputs, streams
        self.labels = labels.repeat(2)
        self.differentiable = has_gradients(model, features)
        # Without gradients a step yields two numbers. With many features that is a guess, so neighbours are probed
        # together, and the outcome has to prove itself.
        self.guesses = not self.differentiable and features.n > MEMORY
        self.regions = features.coarser(None) if self.guesses else features
        self.history: list[tuple[Tensor, Tensor]] = []
        with torch.no_grad():
            self.clean = self.model(inputs).repeat(2, 1) if model.task == "regression" else None

    def steps_within(self, budget: int, rankings: int) -> int:
        """What is left for steps, after `best_of` so many rankings."""
        removals = (budget - (self.clean is not None)) // self.features.draws
        return (removals - 2 * len(TESTED_SHARES) * rankings * self.guesses) // (2 if self.differentiable else 4)

    @torch.no_grad()
    def best_of(self, candidates: Array) -> Array:
        """Scores (K, N, n) -> for each sample, those whose best sets have the most merit. The first wins a tie."""
        totals = []
        for scores in candidates:
            places = torch.from_numpy(np.argsort(top(scores, scores.shape[1]), axis=1)).to(self.inputs.device)
            sets = (places < max(1, round(share * self.features.n)) for share in TESTED_SHARES)
            merits = torch.stack([self._merits(kept.repeat(2, 1, 1).to(self.inputs), (None, None)) for kept in sets])
            bounded = merits if self.clean is not None else merits.sigmoid()
            totals.append(bounded.nan_to_num().sum((0, 1)).cpu().numpy())
        return candidates[np.argmax(totals, 0), np.arange(len(self.inputs))]

    def __call__(self, membership: Array, step: int) -> tuple[Array, Array]:
        """For a soft set (N, n), kept and removed: what each feature would add (2, N, n), and weights (2, N)."""
        turn = (step * (2**0.5 - 1) + 0.9) % 1
        fills = self._fill(turn / KEEP_VARIED), self._fill(turn)
        if self.differentiable:
            masks = torch.from_numpy(membership).to(self.inputs).repeat(2, 1, 1).requires_grad_()
            with torch.enable_grad():
                merits = self._merits(masks, fills)
                signals = torch.autograd.grad(merits.sum(), masks)[0]
        else:
            merits, signals = self._by_differences(membership, fills)
        merits, signals = merits.nan_to_num(), signals.nan_to_num(0, 0, 0)  # a probe that fails teaches nothing
        margins = merits.detach().double() * (self.clean is None)  # a regression has no side to settle on
        weights = 1 - FOCUS * (margins / (2 * MARGIN_SCALE)).tanh()
        return signals.double().cpu().numpy(), weights.cpu().numpy()

    @torch.no_grad()
    def _by_differences(self, membership: Array, fills: Fills) -> tuple[Tensor, Tensor]:
        """Draw two hard sets from the soft one, and regress all differences in merit so far on those in the sets."""
        regions, features = self.regions, self.features
        by_region = np.stack([stream.random(regions.n) for stream in self.streams])
        draws = features.refined(torch.from_numpy(by_region), regions).numpy()
        first, second = (torch.from_numpy(side < membership).to(self.inputs) for side in (draws, 1 - draws))
        merits, others = (self._merits(masks.repeat(2, 1, 1), fills) for masks in (first, second))
        move = regions.refined(first - second, features).double()
        self.history = [*self.history[-MEMORY:], (move, (merits - others).T.double().nan_to_num(0, 0, 0))]
        moves, changes = (torch.stack(column, 1) for column in zip(*self.history, strict=True))
        gram = moves @ moves.mT + torch.eye(moves.shape[1]).to(moves)
        effects = (moves.mT @ torch.linalg.solve(gram, changes)).permute(2, 0, 1)
        return merits, torch.stack([features.refined(side, regions) for side in effects])

    def _merits(self, masks: Tensor, fills: Fills) -> Tensor:
        """(2, N): the target's margin with the set kept, and minus its margin with the set removed."""
        sides = [self._showing(shown, fill) for shown, fill in zip((masks[0], 1 - masks[1]), fills, strict=True)]
        passed = self.model(torch.cat(sides)).split([len(side) for side in sides])
        logits = torch.cat([over_draws(side, len(self.inputs)) for side in passed])
        if self.clean is not None:
            margins = self.model.response(logits, self.labels, self.clean)
        else:
            margins = self.model.log_odds(logits, self.labels)
        return margins.view(2, -1) * margins.new_tensor([[1], [-1]])

    def _showing(self, shown: Tensor, fill: Tensor | None) -> Tensor:
        if self.differentiable:
            return self.features.as_a(ValueSpace).fade(self.inputs, shown, fill)
        return self.features.remove(self.inputs, shown == 0, fill)

    def _fill(self, turn: float) -> Tensor | None:
        if turn >= NOISE + GREY:
            return None
        return self.features.random_fill(self.inputs, self.streams, flat=turn >= NOISE)
