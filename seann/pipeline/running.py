"""Run jobs, in the process that Snakemake has started for them."""

import json
import os
import sys
import traceback
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any, TextIO

from seann.basics.errors import InputError
from seann.basics.processes import short_lived
from seann.pipeline.jobs import sources_of
from seann.pipeline.watching import Watch


class _Tee:
    """Writes to the log and, where someone is watching, to the terminal."""

    def __init__(self, log: TextIO, terminal: TextIO) -> None:
        self.streams = [log, terminal] if terminal.isatty() else [log]

    def write(self, text: str) -> None:
        for stream in self.streams:
            stream.write(text)
            stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.streams[-1], name)


@short_lived()
def run(order: str, threads: int) -> None:
    """`order` is from `jobs.order_for`."""
    given = json.loads(order)
    watch = Watch(json.loads(sources_of(os.environ[given["plan"]]).read_text(encoding="utf-8")))
    terminal = sys.stderr
    for job in given["jobs"]:
        with Path(job["log"]).open("w", encoding="utf-8") as log:
            tee: Any = _Tee(log, terminal)
            try:
                with redirect_stdout(tee), redirect_stderr(tee), watch.over(job["sources"]):
                    _call(job, watch, threads)
            except Exception as error:
                message = f"Error: {error}" if isinstance(error, InputError) else traceback.format_exc()
                print(f"\n{message}\n", file=terminal, flush=True)  # first, since the log's disk may be full
                traceback.print_exc(file=log)
                raise SystemExit(1) from None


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
