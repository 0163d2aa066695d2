"""A table's features: its source columns."""

from collections.abc import Mapping
from typing import Any

import torch

from seann.features.columns import Columns


def features_of(layout: Mapping[str, Any], device: torch.device) -> Columns:
    limits = torch.from_numpy(layout["limits"]).to(device)
    return Columns(len(layout["owner"]), layout["owner"].tolist(), limits, layout["names"].tolist())
