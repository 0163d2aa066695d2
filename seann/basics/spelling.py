"""Names as people write them."""

import difflib
from collections.abc import Iterable


def spelled(name: str, known: Iterable[str]) -> str:
    """`name` as `known` spells it, whatever its letter case; unchanged if it isn't there."""
    return {option.lower(): option for option in known}.get(name.strip().lower(), name)


def hint(name: str, known: Iterable[str]) -> str:
    options = list(known)
    close = difflib.get_close_matches(name, options, 1)
    listed = ", ".join(options[:60]) + ", ..." * (len(options) > 60)
    return f"did you mean {close[0]!r}?" if close else f"choose from: {listed or 'nothing'}"


def printable(text: str) -> str:
    """A name's control characters are shown, and not sent to the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
