"""RISE (Petsiuk, Das and Saenko, 2018): random smooth masks, weighted by what the model still sees through them."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from seann.basics.batching import spans
from seann.basics.seeds import generator
from seann.config.limits import Draws, Regions
from seann.config.schema import ProperShare
from seann.explainers.base import GeneralExplainer
from seann.explainers.layouts import LINEAR_MODES
from seann.features.grid import Grid


class RISE(GeneralExplainer):
    """Each of `masks` keeps a share `keep` of a lattice with `regions` along each axis, or about 49 in all."""

    needs = ("places",)
    batched = True

    def init_explainer(self, masks: Draws = 4000, regions: Regions | None = None, keep: ProperShare = 0.5) -> None:
        self.masks, self.regions, self.keep = masks, regions, keep

    @torch.no_grad()
    def explain(self, x_in: Tensor, **kwargs: Any) -> Tensor:
        lattice, model = self.features(x_in).as_a(Grid).coarser(self.regions), self.model.fast(x_in)
        labels, clean = self.labels(x_in, kwargs), model(x_in)
        stream = generator(self.context.seed, "rise")  # all samples meet the same masks
        weighted, shown = torch.zeros(()), torch.zeros(())
        for span in spans(self.masks, model.budget(x_in)):
            masks = torch.stack([self._mask(lattice, stream) for _ in range(span.stop - span.start)]).to(x_in)
            logits = torch.stack([model(torch.lerp(lattice.baseline(x), x, masks)) for x in x_in.split(1)])
            responses = model.response(logits.double(), labels, clean[:, None].double())
            weighted = weighted + torch.tensordot(responses, masks.double(), 1)
            shown = shown + masks.double().sum(0)
        # The paper divides by the expected coverage. Each place's own leaves out the noise of the draw.
        maps = weighted / shown.clamp(min=1e-12)
        # Every place shares in the mean response. That level would hide the differences, in a picture and in a sum.
        return maps - maps.flatten(1).amin(1).view(-1, *[1] * (maps.ndim - 1))

    def _mask(self, lattice: Grid, stream: np.random.Generator) -> Tensor:
        """(C or 1, *size): the lattice enlarged to one cell more than the input, and cut at a random offset."""
        cells, size = lattice.tiling.cells, lattice.size
        widths = [math.ceil(side / count) for side, count in zip(size, cells, strict=True)]
        bits = torch.from_numpy(stream.random(lattice.n) < self.keep).float().view(1, -1, *cells)
        larger = [(count + 1) * width for count, width in zip(cells, widths, strict=True)]
        mask = interpolate(bits, larger, mode=LINEAR_MODES[len(size)])[0]
        for axis, (side, width) in enumerate(zip(size, widths, strict=True), 1):
            mask = mask.narrow(axis, int(stream.integers(width)), side)
        return mask
