"""What a run was made with."""

import platform
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from seann.store import FORMAT

_PACKAGES = {
    *("seann", "torch", "torchvision", "captum", "timm", "numpy", "scipy", "numba", "pandas", "pillow"),
    *("scikit-learn", "xgboost", "xgboost-cpu", "matplotlib", "snakemake"),
}


def record(config: dict[str, Any], code: str, data: str, read: dict[str, Any], devices: list[str]) -> dict[str, Any]:
    """`code` and `data` are digests of the package's source and of the data's files."""
    versions = {"python": platform.python_version()}
    for package in sorted(_PACKAGES):
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return {
        "format_version": FORMAT,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "config": config,
        "read": read,
        "code_digest": code,
        "data_digest": data,
        "devices": devices,
        "platform": platform.platform(),
        "versions": versions,
    }
