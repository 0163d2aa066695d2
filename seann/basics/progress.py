"""A progress bar for calls of the API."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """It appears after two seconds, in a terminal or a notebook, and goes when it is done."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(items, delay=2, leave=False, disable=not is_watched, miniters=0, smoothing=0, **options)
