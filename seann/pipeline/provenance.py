"""What a run was made with."""

import json
import platform
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from seann import store
from seann.pipeline.jobs import Plan, written_by

_PACKAGES = {
    *("seann", "torch", "torchvision", "captum", "timm", "numpy", "scipy", "numba", "pandas", "pillow"),
    *("scikit-learn", "xgboost", "xgboost-cpu", "matplotlib", "snakemake"),
}


def setting() -> dict[str, Any]:
    """Now, here, and with these libraries."""
    versions = {"python": platform.python_version()}
    for package in sorted(_PACKAGES):
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return {
        "format_version": store.FORMAT,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "platform": platform.platform(),
        "versions": versions,
    }


def record_start(plan: Plan) -> None:
    """Keep what this invocation runs with, whatever its targets, and tell `seann clean` what it works on."""
    run = setting() | plan.record
    store.write_text(f"{plan.results}/runs/{run['time'].replace(':', '')}.json", json.dumps(run, indent=1))
    store.write_text(f"{plan.results}/planned.json", json.dumps(written_by(plan.jobs, plan.results)))
