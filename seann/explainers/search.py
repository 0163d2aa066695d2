"""Greedy search on the model itself, after Chen et al. (ICLR 2024): slow, and the rival to beat."""

from typing import Any

import torch
from torch import Tensor

from seann.config.limits import Regions
from seann.explainers.base import GeneralExplainer
from seann.features.space import FeatureSpace
from seann.models.masking import masked_logits


class GreedySearch(GeneralExplainer):
    """Adds the region that best raises the response of the regions kept, and lowers that of the rest.

    There are `regions` along each axis, or about 49 in all; a table has one a column. R of them cost R (R + 1) rows.
    """

    optimises = ("deletion", "insertion", "comprehensiveness", "sufficiency", "auc_tp")
    batched = True

    def init_explainer(self, regions: Regions | None = None) -> None:
        self.regions = regions

    def explain(self, x_in: Tensor, **kwargs: Any) -> Tensor:
        fine = self.features(x_in)
        coarse = fine.coarser(self.regions)
        labels = self.labels(x_in, kwargs)
        maps = self.model.in_groups(lambda x, y: self._search(coarse, x, y), 2 * coarse.n, x_in, labels)
        return fine.refined(maps, coarse)

    @torch.no_grad()
    def _search(self, regions: FeatureSpace, inputs: Tensor, labels: Tensor) -> Tensor:
        count, n = len(inputs), regions.n
        samples = torch.arange(count, device=inputs.device)
        single = torch.eye(n, dtype=torch.bool, device=inputs.device)
        clean = self.model.fast(inputs)(inputs)[:, None]
        values, failed = inputs.new_zeros(count, n), torch.zeros(count, 1, dtype=torch.bool, device=inputs.device)
        for left in range(n, 0, -1):
            candidates = (values == 0).nonzero()[:, 1].view(count, left)
            sets = (values > 0)[:, None] | single[candidates]
            removed = torch.cat([~sets, sets], 1).flatten(0, 1)
            owners = samples.repeat_interleave(2 * left)
            logits = masked_logits(self.model, regions, inputs, owners, removed)
            kept, without = self.model.response(logits.view(count, 2 * left, -1).double(), labels, clean).chunk(2, 1)
            values[samples, candidates[samples, (kept - without).argmax(1)]] = left / n
            if left > 1:  # the last region needs no choice, and many models fail on an empty input
                failed |= (kept - without).isnan().any(1, keepdim=True)
        return values.masked_fill(failed, torch.nan)
