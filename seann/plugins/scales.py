"""Which way each built-in metric is better."""

from typing import Literal, NamedTuple


class Scale(NamedTuple):
    better: Literal["lower", "higher"] | None  # without it, methods aren't ranked
    worst: float | None = None  # what an undefined value counts as, unless a defined one is worse


SCALES = {
    **dict.fromkeys(("deletion", "road", "auc_tp", "randomisation"), Scale("lower", 1)),
    **dict.fromkeys(("aupc", "sufficiency", "infidelity", "sensitivity", "complexity"), Scale("lower")),
    **dict.fromkeys(("insertion", "comprehensiveness", "monotonicity", "sparseness"), Scale("higher", 0)),
    **dict.fromkeys(("faithfulness_correlation", "pointing_game", "relevance_mass", "jaccard"), Scale("higher", 0)),
    **dict.fromkeys(("mask_auc", "mosaic"), Scale("higher", 0)),
}
