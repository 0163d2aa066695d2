"""What a run shows: a forecast, its progress, and the cause of a failure. Snakemake's own account goes to its log."""

import atexit
import logging
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

lazy from rich import progress as bars
lazy from rich.console import Console

from seann.basics.spelling import printable, printable_lines
from seann.pipeline.jobs import Plan
from seann.pipeline.progress import Progress
from seann.pipeline.running import CAUSE, QUIET_VARIABLE
from seann.report.reading import duration

_OPENING = re.compile(
    "host:|Assuming unrestricted|Building DAG|Using shell|Provided |Rules claiming|Conda environments|Group jobs|"
    "Singularity containers|Retrieving input"
)
_NEWS = ("Terminating", "Will exit", "Trying to restart")
_AFTER_A_FAILURE = re.compile(
    r"RuleException|Exiting because|WorkflowError:\s+At least one job|Removing output|Error in (rule|group)"
)


class Display(logging.Filter):
    """A filter for Snakemake's handler of the terminal, through which it hears of the run.

    `due` gives the outputs of each job that Snakemake is to run, and `slots` says how many can run at once.
    """

    def __init__(self, plan: Plan, due: Callable[[], Iterable[Sequence[str]]], slots: int, is_dry_run: bool) -> None:
        super().__init__()
        self.plan, self.due, self.slots, self.is_dry_run = plan, due, slots, is_dry_run
        self.progress: Progress | None = None
        self.causes: set[str] = set()
        self.stopped = threading.Event()
        self.live: Any = None

    def filter(self, record: logging.LogRecord) -> bool:
        """Whether Snakemake shows the record itself."""
        event, text = str(getattr(record, "event", "")), str(record.msg)
        if event == "run_info" and self.progress is None:
            self.progress = Progress(self.plan, self.due(), self.slots)
        if self.is_dry_run:
            if text.startswith("This was a dry-run"):
                self._say(f"\n{self.plan.forecast_words}\n{self._forecast()}\n")
            return True
        if self.progress is None:
            return event not in ("workflow_started", "resources_info") and not _OPENING.match(text)
        if event in ("job_error", "group_error"):
            self._show_causes(record)
            return False
        is_chatter = record.levelno < logging.WARNING and not text.startswith(_NEWS)
        if is_chatter or (self.causes and _AFTER_A_FAILURE.search(text)):
            return False
        if "CalledProcessError" in text and "scripts" in text:  # comes before the failure's own record
            return False
        self._say(text)
        return False

    def start(self, is_queued: bool) -> None:
        os.environ[QUIET_VARIABLE] = "1"
        assert self.progress
        self._say(self._forecast() + " Any wait in the queue comes on top." * is_queued)
        if sys.stderr.isatty():
            columns = bars.SpinnerColumn(), bars.BarColumn(24), bars.TextColumn("{task.description}", markup=False)
            self.live = bars.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)
            self.live.add_task("", total=1)
            self.live.start()
            atexit.register(self.stop)  # or Ctrl-C would leave the cursor hidden
        threading.Thread(target=self._follow, daemon=True).start()

    def stop(self) -> None:
        self.stopped.set()
        if self.live:
            self.live.stop()

    def _forecast(self) -> str:
        assert self.progress
        return f"Forecast: about {duration(self.progress.planned_seconds)}, on {self.slots} core(s)."

    def _follow(self) -> None:
        """Without a terminal, there is a line for each quarter that takes a while."""
        assert self.progress
        quarters, last_said = 0, time.monotonic()
        while not self.stopped.wait(0.5 if self.live else 5):
            state = self.progress.state()
            line = printable(f"{state.share:.0%}, about {duration(state.seconds_left)} left: {state.doing}")
            if self.live:
                self.live.update(self.live.task_ids[0], completed=state.share, description=line)
            elif int(4 * state.share) > quarters and time.monotonic() - last_said > 10:
                quarters, last_said = int(4 * state.share), time.monotonic()
                self._say(line)

    def _show_causes(self, record: logging.LogRecord) -> None:
        """Each cause once, however many shards meet it."""
        failed = getattr(record, "job_error_info", None) or [vars(record)]
        logs = [str(log) for job in failed for log in job.get("log") or ()]
        found = [(cause, log) for log in logs if (cause := _cause_in(log))]
        unknown = f"a job ended without a word, as when memory runs out. {str(record.msg).strip()}"
        for cause, log in found or [(unknown, ", ".join(logs[:2]) or ".snakemake/log/")]:
            if cause not in self.causes:
                self.causes.add(cause)
                self._say(f"\nError: {cause}\nSee {log}")

    def _say(self, text: str) -> None:
        print(printable_lines(text), file=sys.stderr, flush=True)  # above the bar, which has taken the stream over


def _cause_in(log: str) -> str:
    with suppress(OSError):
        _, mark, cause = Path(log).read_text(encoding="utf-8", errors="replace").rpartition(CAUSE)
        return cause.strip() if mark else ""
    return ""
