"""Run jobs, in the process that Snakemake has started for them."""

import json
import os
import sys
import traceback
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

from seann.basics.errors import InputError, cause_of
from seann.basics.processes import short_lived
from seann.basics.spelling import printable_lines
from seann.pipeline.jobs import sources_of
from seann.pipeline.watching import Watch

CAUSE = "\nError: "  # in a log, after the traceback
QUIET_VARIABLE = "SEANN_SHOWS_CAUSES"  # set where the run's display takes causes from the logs


@short_lived()
def run(order: str, threads: int) -> None:
    """`order` is from `jobs.order_for`."""
    given = json.loads(order)
    watch = Watch(json.loads(sources_of(os.environ[given["plan"]]).read_text(encoding="utf-8")))
    for job in given["jobs"]:
        try:
            with (
                Path(job["log"]).open("w", 1, encoding="utf-8", errors="backslashreplace") as log,
                redirect_stdout(log),
                redirect_stderr(log),
                watch.over(job["sources"]),
            ):
                _call(job, watch, threads)
        except Exception as error:
            _report(error, Path(job["log"]))
            raise SystemExit(1) from None


def _report(error: Exception, log: Path) -> None:
    cause = f"{CAUSE}{error if isinstance(error, InputError) else cause_of(error)}\n"
    with suppress(OSError):  # the log's disk may be full
        with log.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(traceback.format_exc() + cause)
        if QUIET_VARIABLE in os.environ:
            return
    print(printable_lines(cause), file=sys.stderr, flush=True)


def _call(job: Mapping[str, Any], watch: Watch, threads: int) -> None:
    module, _, function = job["step"].partition(".")
    step = getattr(import_module(f"seann.pipeline.steps.{module}"), function)
    arguments, parameters = job["inputs"] | job["outputs"], signature(step).parameters
    arguments.pop("fetched", None)  # the settings hold its path
    if "settings" in parameters:
        arguments["settings"] = parameters["settings"].annotation.model_validate(json.loads(job["settings"]))
    if "reads" in parameters:
        arguments["reads"] = lambda: json.dumps(watch.reads(job["sources"]))
    if "threads" in parameters:
        arguments["threads"] = threads
    step(**arguments)
