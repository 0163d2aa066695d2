"""Make file dates tell Snakemake what the digests say.

Snakemake reruns a job whose input is newer than its output. Ours are current if they exist, so after a copy or a
touch their dates are put back in order. `ancient()` would do less: it also stops reruns that are needed.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from seann.pipeline.plan import Plan


def alarm(plan: Plan, result: str) -> str:
    """An input for the rule of `result`, which `settle` makes newer than its outputs if they are outdated."""
    return str((plan.cache / f"{result}.due").absolute())


def is_current(plan: Plan, result: str) -> bool:
    receipt = Path(plan.prefix + plan.receipt(result))
    return receipt.is_file() and receipt.read_bytes() == plan.result_settings[result].receipt.encode()


def settle(plan: Plan) -> None:
    """Follows the edges of rules/*.smk, which Snakemake has not yet built. A new input there needs one here."""
    dates: dict[str, int] = {}

    def follow(outputs: Iterable[str], inputs: Iterable[str]) -> None:
        newest = max((dates[path] for path in inputs), default=0)
        for path in outputs:
            dates[path] = newest  # a missing file passes its inputs' date on
            with suppress(OSError):
                dates[path] = max(newest, own := Path(plan.prefix + path).stat().st_mtime_ns)
                if own < newest:
                    os.utime(plan.prefix + path, ns=(newest, newest))

    follow([*plan.downloads, *plan.pretrained], [])
    follow([plan.dataset], plan.downloads)
    follow([plan.classifier, plan.predictions], [plan.dataset, *plan.pretrained])
    for shard in plan.shards:
        for stage in plan.stages.values():  # in the order that they were planned, samples first
            earlier = [] if stage is plan.samples else [plan.samples, *stage.sources, *filter(None, [stage.before])]
            follow([stage.file(shard)], [plan.classifier, plan.predictions, *(other.file(shard) for other in earlier)])
    for result, outputs in plan.outputs.items():
        path = Path(alarm(plan, result))
        path.write_text(str(time.time_ns()))  # new content, since Snakemake compares checksums too
        if is_current(plan, result):
            follow(outputs.values(), list(dates))
            os.utime(path, (1, 1))
        else:
            _date_back(Path(plan.prefix + output) for output in outputs.values())


def _date_back(outdated: Iterable[Path]) -> None:
    """Files from a machine whose clock runs ahead would be newer than the alarm."""
    for path in outdated:
        with suppress(OSError):
            if path.stat().st_mtime > time.time() - 2:
                os.utime(path, (time.time() - 2,) * 2)


def closing_words(plan: Plan) -> str:
    """The summary and the report's path, if this run brought them up to date."""
    if not all(is_current(plan, result) for result in plan.outputs):
        return ""
    table = Path(plan.outputs["summary"]["text"]).read_text(encoding="utf-8")
    return f"\n{table}\nOpen {Path(plan.outputs['report']['html']).absolute()}"
