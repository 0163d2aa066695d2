"""A table's features: its source columns."""

from collections.abc import Mapping
from typing import Any

import torch

from seann.features.columns import Columns
lazy from seann.modalities.table.codes import Codes
lazy from seann.modalities.table.records import Records


def features_of(layout: Mapping[str, Any], device: torch.device) -> Columns:
    owner, names = layout["owner"].tolist(), layout["names"].tolist()
    limits, background = (torch.from_numpy(layout[name]).to(device) for name in ("limits", "background"))
    if not layout["as_frame"]:
        return Columns(len(owner), owner, limits.float(), names, background)
    return Records(Codes.from_json(str(layout["codes"])).frame, owner, names, background)
