"""The error for faults that the user can mend."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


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
        raise InputError(f"{key}: {type(error).__name__}: {error}") from error


def refuse_all(faults: Sequence[str], most: int = 200) -> None:
    """Name them together, so that they can be mended in one go."""
    if len(faults) == 1:
        raise InputError(faults[0])
    if faults:
        more = [f"and {len(faults) - most:,} more"] * (len(faults) > most)
        raise InputError("\n".join([f"{len(faults):,} files can't be read:", *faults[:most], *more]))
