"""Which spellings of a class or a category are one."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping

from seann.basics.errors import InputError
from seann.reading.survey import Survey, some

_WHOLE = re.compile(r"([-+]?\d+)[.,]0+")


def merged(counts: Mapping[str, int], what: str, survey: Survey, remedy: str | None = None) -> dict[str, str]:
    """Each spelling's name. Those that are plainly one get the commonest, and the rest stay apart.

    With a `remedy`, spellings that may or may not be one are refused.
    """
    # 1.0 is the class 1, unless it stands beside codes such as 250.01.
    whole = all(_WHOLE.fullmatch(text) or text.lstrip("-+").isdecimal() for text in counts)
    alike = defaultdict(list)
    for text in sorted(counts, key=lambda text: -counts[text]):
        alike[folded(text)].append(text)
    names: dict[str, str] = {}
    for texts in alike.values():
        is_one = len(texts) == 1 or _plainly_one(texts, whole)
        if not is_one and remedy:
            raise InputError(f"{what}: are {some(texts)} one class? If so, spell them alike; if not, {remedy}")
        if is_one and len(texts) > 1:
            survey.notes.append(f"{what}: merged {some(texts[1:])} into {texts[0]!r}")
        name = _WHOLE.sub(r"\1", texts[0]) if whole else texts[0]
        names |= {text: name if is_one else text for text in texts}
    return names


def _tidied(text: str) -> str:
    narrow = re.sub(r"[\uff01-\uff5e]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    return " ".join(unicodedata.normalize("NFC", narrow).split()).removesuffix(".")


def folded(text: str) -> str:
    """The same for spellings that may be one."""
    text = _tidied(text).casefold()
    if number := re.fullmatch(r"0*(\d+?)(?:[.,](\d*?)0*)?", text):
        return f"{number[1]}.{number[2] or ''}"
    return text


def _plainly_one(texts: list[str], whole: bool) -> bool:
    """A word in another letter case is, and 1 beside 1.0. A code is not: a and A, Aa and AA, 01 and 1."""
    tidy = {_tidied(text) for text in texts}
    if len(tidy) == 1 or (whole and len({re.sub(r"[.,]0$", "", text) for text in tidy}) == 1):
        return True
    lower = next(iter(tidy)).lower()
    letters = [character for character in lower if character.isalpha()]
    is_word = (len(letters) >= 3 and len(set(letters)) > 1) or lower in ("no", "ok")
    return is_word and tidy <= {lower, lower.upper(), lower.title(), lower.capitalize()}
