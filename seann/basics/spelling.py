"""Names as people write them."""

import difflib
from collections.abc import Iterable


def spelled(name: str, known: Iterable[str]) -> str:
    """`name` as `known` spells it, whatever its letter case; unchanged if it isn't there."""
    return {option.lower(): option for option in known}.get(name.strip().lower(), name)


def hint(name: str, known: Iterable[str]) -> str:
    options = list(known)
    close = difflib.get_close_matches(name, options, 1)
    return f"did you mean {close[0]!r}?" if close else f"choose from: {', '.join(options) or 'nothing'}"
