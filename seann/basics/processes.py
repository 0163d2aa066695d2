"""Work that planning has done in a process of its own, so that it never imports torch or a user's code."""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from seann.basics.errors import InputError


def ask(module: str, request: str) -> str:
    """Call `answer(request)` of a module of ours. Its errors are raised here."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    with TemporaryDirectory() as folder:
        reply = Path(folder, "reply")  # not the standard output, where a user's code may write too
        command = [sys.executable, "-P", "-m", __name__, module, str(reply)]
        environment = {**os.environ, "PYTHONPATH": path}
        done = subprocess.run(command, input=request.encode(), capture_output=True, env=environment)
        if done.returncode:
            raise InputError(done.stderr.decode(errors="replace").strip())
        return reply.read_text(encoding="utf-8")


@contextmanager
def short_lived() -> Iterator[None]:
    """For work that mostly loads libraries. Searching their objects for garbage slows it, and later the exit."""
    gc.set_threshold(100_000)
    yield
    if "triton" not in sys.modules:  # it prints a list of its objects that were never collected
        gc.freeze()


def _answer(module: str, reply: str) -> None:
    """The other end of `ask`."""
    try:
        with short_lived():
            text = import_module(module).answer(sys.stdin.buffer.read().decode())
    except InputError as error:
        sys.exit(str(error))
    Path(reply).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    _answer(*sys.argv[1:])
