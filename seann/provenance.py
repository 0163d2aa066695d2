"""What a run was made with."""

import platform
from datetime import UTC, datetime
from importlib.metadata import distributions
from typing import Any

from seann.store import FORMAT

_PACKAGES = {
    *("seann", "torch", "torchvision", "captum", "timm", "numpy", "scipy", "numba", "pandas", "pillow"),
    *("scikit-learn", "xgboost", "xgboost-cpu", "matplotlib", "snakemake"),
}


def record(config: dict[str, Any], code: str, data: str, devices: list[str]) -> dict[str, Any]:
    """`code` and `data` are digests of the package's source and of the data's files."""
    versions = {name: d.version for d in distributions() if (name := (d.name or "").lower()) in _PACKAGES}
    return {
        "format_version": FORMAT,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "config": config,
        "code_digest": code,
        "data_digest": data,
        "devices": devices,
        "platform": platform.platform(),
        "versions": {"python": platform.python_version(), **dict(sorted(versions.items()))},
    }
