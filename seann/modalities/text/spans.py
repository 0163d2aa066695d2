"""Where a text's words and sentences lie."""

import regex

from seann.modalities.text import Unit

Span = tuple[int, int]
MOST_WORDS = 100  # past these, sentences are the features
MOST_FEATURES, MOST_CHARACTERS = 1024, 100_000

# These scripts put no spaces between words, so each character is a feature, with any marks that it carries.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_ALONE = rf"[{_UNSPACED}\p{{Extended_Pictographic}}\p{{Regional_Indicator}}]"
_LETTER, _MARK = rf"[\w--{_ALONE}]", rf"[^\w\s{_ALONE}]"
_JOINT = r"(?:['’.:@/&-]++|(?<=\d),(?=\d))"  # as in isn't, well-made and 1,000
_WORD = regex.compile(rf"(?={_ALONE})\X|{_MARK}*+{_LETTER}++(?:{_JOINT}{_LETTER}++)*+{_MARK}*+|{_MARK}++", regex.V1)
_ABBREVIATION = r"\b(?:\p{Lu}|Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|No|vs|cf|e\.g|i\.e|Inc|Fig)"
_SENTENCE_END = regex.compile(
    rf"(?<!{_ABBREVIATION})\.[\"'”’)\]]*(?=\s+\P{{Ll}})|(?<=\s)\.(?=\s)|[!?؟।][\"'”’)\]]*(?=\s)|[。！？][」』”）]*|\n\s*\n"
)


def words_in(text: str) -> list[Span]:
    """A word keeps the punctuation that touches it."""
    return [match.span() for match in _WORD.finditer(text)]


def sentences_in(text: str) -> list[Span]:
    """Without the blanks between them."""
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    found = []
    for start, stop in zip([0, *ends], [*ends, len(text)], strict=True):
        if inner := text[start:stop].strip():
            first = text.index(inner, start)
            found.append((first, first + len(inner)))
    return found


def features_in(text: str, unit: Unit) -> list[Span]:
    words = words_in(text)
    if unit == "word" or (unit == "auto" and len(words) <= MOST_WORDS):
        return words
    sentences = sentences_in(text)
    return words if unit == "auto" and len(sentences) < 3 else sentences
