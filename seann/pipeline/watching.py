"""See which files a job reads, through Python's audit events.

That serves two ends. A file that the plan took a digest of must still have it. And what a user's code reads beyond
those, such as a helper that it reaches through `sys.path`, is noted in the artifact, for later plans to check.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any

from seann.basics.errors import OURS, InputError, is_users
from seann.pipeline.digests import Digests, stamp

Reads = dict[str, str | None]  # each path's `Digests.state_of`
_EVENTS = frozenset(("open", "exec", "os.listdir", "os.scandir"))


def have_changed(reads: Reads, digests: Digests) -> bool:
    return any(digests.state_of(path) != state for path, state in reads.items())


class Watch:
    """`planned` is the plan's `Digests.files`. A watch lasts as long as its process."""

    def __init__(self, planned: Mapping[str, Sequence[Any]]) -> None:
        self.planned, self.digests = planned, Digests()
        self.stamps: dict[str, str | None] = {}  # of the planned files that were read
        self.changed: set[str] = set()
        self.written: set[str] = set()
        self.read_by: dict[str, set[str]] = defaultdict(set)  # by each of the user's modules
        self.states: Reads = {}
        self.is_listening = True
        sys.addaudithook(self._hear)

    @contextmanager
    def over(self, sources: Collection[str]) -> Iterator[None]:
        """Refuse the work inside if a planned file has changed. Compiled code may read `sources` unheard."""
        with self._deaf():
            for path in sources:
                self._compare(path)
        self._refuse([path for path in self.changed if path.lower().endswith(".py")])
        try:
            yield
        finally:  # also after an error, which the change may well have caused
            moved = {path for path, own in self.stamps.items() if not path.endswith(".py") and stamp(path) != own}
            self._refuse((self.changed | moved) - self.written)

    def reads(self, sources: Collection[str]) -> Reads:
        """What the modules among `sources` have read beyond `sources`, however indirectly."""
        reached, waiting = set(), list(sources)
        with self._deaf():
            while waiting:
                path = waiting.pop()
                if path not in reached and is_users(path):
                    reached.add(path)
                    waiting += [*self.read_by[path], *self._loaded_by(path)]
            own = self.written | {str(Path(path).parent) for path in self.written}
            states = {path: self._state(path) for path in sorted(reached - set(sources) - own)}
        temporary = {path for path, state in states.items() if state and not Path(path).exists()}
        return {_portable(path): state for path, state in states.items() if path not in temporary}

    def _loaded_by(self, path: str) -> Iterator[str]:
        """Importing a module that is loaded already reads nothing."""
        with suppress(OSError, SyntaxError):
            for _, name in self.digests.imports(Path(path)) if path.lower().endswith(".py") else ():
                for module in (name, name.rpartition(".")[0]):
                    if file := getattr(sys.modules.get(module), "__file__", None):
                        yield os.path.realpath(file)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not self.is_listening:
            return
        named = getattr(arguments[0], "co_filename", arguments[0])
        if not isinstance(named, (str, bytes, os.PathLike)) or os.fsdecode(named).startswith("<"):
            return
        with self._deaf(), suppress(ValueError):
            path = os.fsdecode(named)
            if not is_users(path) and not path.startswith(OURS) and path not in self.planned:
                return
            path = os.path.realpath(path)
            if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self.written.add(path)
                return
            self._compare(path)
            is_search = event.startswith("os.") and path in map(os.path.realpath, sys.path)  # for installed packages
            if is_users(path) and not is_search and (reader := _users_module(sys._getframe(1), event)):
                self.read_by[reader].add(path)
                self._state(path)

    def _state(self, path: str) -> str | None:
        """As it was when first read."""
        if path not in self.states:
            self.states[path] = self.digests.state_of(path)
        return self.states[path]

    def _compare(self, path: str) -> None:
        if path not in self.planned:
            return
        planned_stamp, planned_digest = self.planned[path]
        now = stamp(path)
        if now is None or now not in (planned_stamp, self.stamps.get(path)):
            try:
                is_same = Digests().file(path) == planned_digest
            except OSError, SyntaxError:
                is_same = False
            self.changed |= set() if is_same else {path}
        self.stamps.setdefault(path, now)

    @contextmanager
    def _deaf(self) -> Iterator[None]:
        self.is_listening = False
        try:
            yield
        finally:
            self.is_listening = True

    def _refuse(self, changed: Collection[str]) -> None:
        if changed:
            named = ", ".join(sorted(map(_portable, changed))[:5])
            raise InputError(f"{named} changed after this run was planned. Run the same command again")


def _users_module(frame: FrameType | None, event: str) -> str | None:
    """The user's module on whose behalf `frame` works, unless it is Python's search for modules or our own reading."""
    while frame is not None and frame.f_globals.get("__name__") != "__main__":
        file = frame.f_code.co_filename
        if (file.startswith("<frozen importlib") and event != "exec") or file.startswith(f"{OURS}pipeline"):
            return None
        if not file.startswith("<") and is_users(file):
            return os.path.realpath(file)
        frame = frame.f_back
    return None


def _portable(path: str) -> str:
    return os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else path
