"""What a run was made with."""

import platform
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from seann.pipeline.steps.settings import Provenance
from seann.store import FORMAT

_PACKAGES = {
    *("seann", "torch", "torchvision", "captum", "timm", "numpy", "scipy", "numba", "pandas", "pillow"),
    *("scikit-learn", "xgboost", "xgboost-cpu", "matplotlib", "snakemake"),
}


def record(made_with: Provenance, devices: list[str]) -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for package in sorted(_PACKAGES):
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return {
        "format_version": FORMAT,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "config": made_with.config,
        "read": made_with.read,
        "code_digest": made_with.code,
        "data_digest": made_with.data,
        "devices": devices,
        "platform": platform.platform(),
        "versions": versions,
    }
