"""Work that planning has done in a process of its own, so that it never imports torch or a user's code."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from seann.basics.errors import InputError


def ask(module: str, request: str) -> str:
    """Run a module of ours that ends in `answer(...)`. Its errors are raised here."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    with TemporaryDirectory() as folder:
        reply = Path(folder, "reply")  # not the standard output, where a user's code may write too
        command = [sys.executable, "-P", "-m", module, str(reply)]
        environment = {**os.environ, "PYTHONPATH": path}
        done = subprocess.run(command, input=request.encode(), capture_output=True, env=environment)
        if done.returncode:
            raise InputError(done.stderr.decode(errors="replace").strip())
        return reply.read_text(encoding="utf-8")


def answer(work: Callable[[str], str]) -> None:
    """The other end of `ask`."""
    try:
        Path(sys.argv[1]).write_text(work(sys.stdin.buffer.read().decode()), encoding="utf-8")
    except InputError as error:
        sys.exit(str(error))
