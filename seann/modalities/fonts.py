"""Users' names may be in any script, and matplotlib's own font has only some."""

from contextlib import suppress
from functools import cache, lru_cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text


def make_legible(figure: Figure) -> None:
    """Give each text the installed fonts that it needs. A character that none has is written as its code."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        labels = [label.get_text() for label in axis.get_majorticklabels()]
        if (written := list(map(_written, labels))) != labels:  # at each drawing, ticks take their texts anew
            axis.set_ticks(axis.get_majorticklocs(), written)
    for text in figure.findobj(Text):
        if lacking := [character for character in text.get_text() if not _is_built_in(character)]:
            families = filter(None, map(_family_with, lacking))
            text.set(text=_written(text.get_text()), family=list(dict.fromkeys([*text.get_fontfamily(), *families])))


def _written(text: str) -> str:
    return "".join(own if _is_built_in(own) or _family_with(own) else ascii(own)[1:-1] for own in text)


def _is_built_in(character: str) -> bool:
    return character.isascii() or _has(font_manager.findfont("DejaVu Sans"), character)


@cache
def _family_with(character: str) -> str | None:
    return next((_family(path) for path in _installed() if _has(path, character)), None)


@cache
def _installed() -> list[str]:
    """Plain faces first. matplotlib's own list is kept on disk, and misses fonts that came later."""
    return sorted(font_manager.findSystemFonts(), key=lambda path: ("Sans" not in path, "Regular" not in path, path))


def _has(path: str, character: str) -> bool:
    with suppress(RuntimeError, OSError):  # a font of bitmaps, or a damaged one
        return _font(path).scalable and _font(path).get_char_index(ord(character)) > 0
    return False


@lru_cache(8)
def _font(path: str) -> FT2Font:
    return FT2Font(path)


@cache
def _family(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return _font(path).family_name
