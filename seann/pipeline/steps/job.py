"""Run a step as a job."""

import gc
import json
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO, get_type_hints

from seann.basics.errors import InputError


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


def run(step: Callable[..., None], inputs: Mapping[str, Any], outputs: Mapping[str, Any], spec: str, log: str) -> None:
    """Call `step` with the rule's named inputs and outputs as keywords, and with the JSON `spec` as its `settings`."""
    arguments = {name: path for name, path in (*inputs.items(), *outputs.items()) if not name.startswith("after_")}
    if kind := get_type_hints(step).get("settings"):
        arguments["settings"] = kind.model_validate(json.loads(spec))
    terminal = sys.stderr
    with Path(log).open("w", encoding="utf-8") as file:
        tee: Any = _Tee(file, terminal)
        try:
            with redirect_stdout(tee), redirect_stderr(tee):
                step(**arguments)
        except Exception as error:
            message = f"Error: {error}" if isinstance(error, InputError) else traceback.format_exc()
            print(f"\n{message}\n", file=terminal, flush=True)  # first, since the log's disk may be full
            traceback.print_exc(file=file)
            raise SystemExit(1) from None
    gc.freeze()  # the process ends here, and searching torch's objects for garbage would take a fifth of a second
