"""The error for faults that the user can mend."""

import os
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from traceback import walk_tb

OURS = f"{Path(__file__).parents[1].resolve()}{os.sep}"
_SYSTEM = (sysconfig.get_path("stdlib"), OURS, "/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")


class InputError(ValueError):
    """A fault in a config, file, model or plugin. Its message names the cause."""


@contextmanager
def blame(key: str) -> Iterator[None]:
    """Put `key`, a config key or file, in front of any error raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from error.__cause__
    except Exception as error:
        raise InputError(f"{key}: {cause_of(error)}") from error


def is_users(path: str) -> bool:
    """Whether a file belongs neither to us, to a library nor to the system."""
    return not (path.startswith(_SYSTEM) or "-packages/" in path or "__pycache__" in path)


def cause_of(error: Exception) -> str:
    """With the last line of the user's code that the error came through."""
    steps = ((frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__))
    own = [(file, line) for file, line in steps if file.endswith(".py") and Path(file).is_absolute() and is_users(file)]
    place = f" ({Path(own[-1][0]).name}, line {own[-1][1]})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def refuse_all(faults: Sequence[str], most: int = 200) -> None:
    """Name them together, so that they can be mended in one go."""
    if len(faults) == 1:
        raise InputError(faults[0])
    if faults:
        more = [f"and {len(faults) - most:,} more"] * (len(faults) > most)
        raise InputError("\n".join([f"{len(faults):,} files can't be read:", *faults[:most], *more]))
