"""The error for faults that the user can mend."""

from collections.abc import Iterator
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
