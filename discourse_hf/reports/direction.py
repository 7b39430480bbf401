"""This module decides whether a text is laid out from left to right or from right to left.

A browser's `dir="auto"` goes by the first letter alone, so it puts a Hebrew sentence that begins with "Google" in the
wrong order. Here the words are counted.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable

_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}
# Right-to-left text often holds names in Latin letters, and the reverse is rare. So less than half is enough.
_RTL_ARTICLE_THRESHOLD = 0.4
_RTL_SENTENCE_THRESHOLD = 2 / 3


def article_direction(texts: Iterable[str]) -> str:
    """Return "rtl" or "ltr" for texts that belong together, such as an article's headline and sentences."""
    if (text := " ".join(texts)).isascii():
        return "ltr"
    words = _words_by_direction(text)
    return "rtl" if words["rtl"] > _RTL_ARTICLE_THRESHOLD * words.total() else "ltr"


def sentence_direction(text: str, article: str) -> str:
    """Return the direction of the `article`, unless the sentence is plainly in a language of the other direction."""
    if article == "ltr" and text.isascii():
        return "ltr"
    words = _words_by_direction(text)
    if article == "rtl":
        return "ltr" if words["ltr"] and not words["rtl"] else "rtl"
    return "rtl" if words["rtl"] > _RTL_SENTENCE_THRESHOLD * words.total() else "ltr"


def _words_by_direction(text: str) -> Counter[str]:
    """Count the words by the direction of their first letter. Numbers and punctuation have none."""
    words: Counter[str] = Counter()
    for word in text.split():
        for character in word:
            if direction := _DIRECTIONS.get(unicodedata.bidirectional(character)):
                words[direction] += 1
                break
    return words
