"""`seann.fit_dsf` on a model's responses, as an explainer."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from seann.basics.errors import InputError
from seann.explainers.base import GeneralExplainer
from seann.features.space import FeatureSpace
from seann.models.masking import masked_logits
from seann.models.predictor import pick
from seann.submodular.structures import Sets
from seann.submodular.surrogate import MOST_FEATURES, Budget, NotFinite, fit_dsf


class FittedDSF(GeneralExplainer):
    """A feature's value is what it adds by itself. `budget` counts subsets. A grid is fitted as about 49 regions."""

    batched = True

    def init_explainer(self, budget: Budget | None = None) -> None:
        self.budget = budget

    def units(self) -> str:
        return "units of the prediction" if self.model.task == "regression" else "log-odds"

    def explain(self, x_in: Tensor, **kwargs: Any) -> Tensor:
        fine = self.features(x_in)
        features = fine.coarser(None)
        if features.n > MOST_FEATURES:
            raise InputError(f"{features.n:,} features is past its limit of {MOST_FEATURES:,}")
        maps = torch.full((len(x_in), features.n), torch.nan).to(x_in)
        samples = zip(x_in.split(1), self.labels(x_in, kwargs).split(1), self.seeds(x_in), kwargs["ids"], strict=True)
        for row, (sample, label, seed, name) in enumerate(samples):

            def value(kept: Sets, sample: Tensor = sample, label: Tensor = label) -> Tensor:
                gone = torch.from_numpy(~kept).to(sample.device)
                logits = masked_logits(self.model, features, sample, label.new_zeros(len(kept)), gone).double()
                respond = pick if self.model.task == "regression" else self.model.log_odds
                return respond(logits, label.expand(len(kept)))

            budget = self.budget or (32 if features.is_costly else min(4 * features.n + 24, 256))
            try:
                fitted = fit_dsf(value, features.n, budget, seed, together=1 if features.is_costly else budget // 8)
            except NotFinite:  # the sample is left out
                continue
            maps[row] = torch.from_numpy(fitted.credit)
            self.details[name] = {"groups": _in_fine(fitted.groups, fine, features), "r2": fitted.r2}
        return fine.refined(maps, features)


def _in_fine(groups: list[list[int]], fine: FeatureSpace, coarse: FeatureSpace) -> list[list[int]]:
    members = (torch.from_numpy(np.isin(np.arange(coarse.n), group))[None].float() for group in groups)
    return [(fine.refined(own, coarse)[0] > 0.5).nonzero()[:, 0].tolist() for own in members]
