"""Run `seann.preflight` in a process of its own, so that planning never imports torch, and keep its answer."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from seann.config import Config
from seann.errors import InputError
from seann.fingerprint import PACKAGE, digest


def admit(config: Config, cache: Path, data_files: list[str], *digests: str) -> dict[str, Any]:
    """What `preflight.check` returns. It runs again if the config or any of `digests` has changed."""
    checked = config.model_dump(exclude={"samples", "shard_size", "rows", "device"})
    answer = cache / f"checked-{digest(checked, *digests)}.json"
    with suppress(OSError, ValueError):
        return json.loads(answer.read_text(encoding="utf-8"))
    cache.mkdir(parents=True, exist_ok=True)
    path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-P", "-m", "seann.preflight", str(answer), *data_files],
        input=config.model_dump_json(by_alias=True).encode(),
        capture_output=True,
        env={**os.environ, "PYTHONPATH": path},
    )
    if done.returncode:
        raise InputError(done.stderr.decode(errors="replace").strip())
    return json.loads(answer.read_text(encoding="utf-8"))
