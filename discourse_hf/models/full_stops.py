"""This module gathers the evidence on whether a full stop ends a sentence, in any language.

Abbreviations differ from field to field, so lists of them always fall short. Three things hold everywhere: the shape
of the word before the stop, what follows the stop, and how the same text writes those words elsewhere.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

OPENERS = "\"'“‘„‚«»‹›([¿¡*"
# These are the stops of Chinese and Japanese, of the scripts of India, and of Urdu.
NON_LATIN_STOPS = "。｡।॥۔"
# These are the exclamation and question marks of Chinese and Japanese, and the question mark of Arabic.
NON_LATIN_MARKS = "！？؟"
# The rules read this many characters on either side of a stop.
CONTEXT_CHARACTERS = 60
_LETTER = r"[^\W\d_]"
_VOWEL = re.compile(r"[aeiouyà-æè-ïò-öø-ýāăąēėęěīįıōőœūůűųơưẠ-ỹаеёиоуыэюяіїєъәөүұ]", re.IGNORECASE)
_ALPHABETS_WITH_VOWELS = re.compile(r"[a-zà-žа-џ]++", re.IGNORECASE)
# The vowel signs of India's scripts are no letters to `re`.
_SIGN = r"(?:[^\W\d_]|[\u0900-\u0dff])"
_DOTTED = re.compile(rf"(?:{_SIGN}{{1,3}}+\.)++{_SIGN}{{1,2}}+")
# A token's last word comes after a dash, a slash, an opening mark, or an elided article as in "l'art".
_BEFORE_WORD = re.compile(r"""[-‑–—/,;:、，(\["“„«‘]|^[ldLD]?['’]++""")
_ROMAN = r"(?=[IVX])X{0,3}(?:IX|IV|V?I{0,3})(?<=[IVX])"
# This matches the number of a list item, such as 3, 12.3, W1, Q2.1, IV, iv, A or b.
_POINT = rf"(?:[A-Z]{{0,2}}\d{{1,3}}(?:\.\d{{1,3}}){{0,5}}[a-z]?|{_ROMAN}|{_ROMAN.lower()}|{_LETTER})"
_ONLY_A_MARKER = re.compile(rf"[ \-–—*•#]*+(?:\d{{1,3}} ++)?[(\[]?{_POINT}[)\]]?\.\**+ *+")
_NUMBER_OF_POINT = re.compile(rf"\(?{_POINT}[.)]")
_FIRST_ITEM = re.compile(r"(?<=:) ++1\.\Z")
# This matches a label such as 2, § 4, P4, A.3, IV, (2) or (iii), but not "45-year-old".
_LABEL = re.compile(
    rf"\d++(?!-{_LETTER}{{3}})|§|[A-Z]{{1,2}}[-.]?\d|\((?:\d{{1,4}}|[a-z]|[ivx]{{2,4}})\)|(?!I\b){_ROMAN}\b(?!['’-])"
)
_WORD = re.compile(rf"{_LETTER}++")
_ABBREVIATED_TOKEN = re.compile(rf"{_LETTER}++\.(?![a-z]{{2}})")
_UNDOTTED_WORD = re.compile(rf"(?<![\w.]){_LETTER}++(?![\w.]| [.\d])")
_ABBREVIATED_WORD = re.compile(rf"(?<![\w.])({_LETTER}++)\.(?:[,;]| ++({_LETTER})(?![.)]|{_LETTER}\)))")


class FullStop(NamedTuple):
    """A full stop that a space follows, with the words around it.

    In `see (Tab. 2) and`, `previous` is `see`, `token` is `(Tab`, `word` is `Tab`, `following` is `2)` and `second` is
    `and`. `end` is where the sentence would end, after any closing quotation marks or brackets.
    """

    previous: str
    token: str
    word: str
    following: str
    second: str
    end: int
    is_closed: bool

    @classmethod
    def at(cls, paragraph: str, position: int, end: int, next_start: int) -> "FullStop":
        """Return the full stop at `position`, after which the next token begins at `next_start`."""
        *_, previous, token = f"  {paragraph[max(0, position - CONTEXT_CHARACTERS) : position]}".rsplit(" ", 2)
        following, second, *_ = [*paragraph[next_start : next_start + CONTEXT_CHARACTERS].split(maxsplit=2), "", ""]
        word = _BEFORE_WORD.split(token)[-1]
        return cls(previous, token, word, following, second, end, is_closed=end > position + 1)

    @property
    def next_word(self) -> str:
        """Return the letters that the next token begins with, after any opening marks."""
        return found[0] if (found := _WORD.match(self.following.lstrip(OPENERS))) else ""

    @property
    def next_is_abbreviated(self) -> bool:
        """Return whether the next word has a full stop too, and is no address such as `bit.ly/x`."""
        return bool(_ABBREVIATED_TOKEN.match(self.following.lstrip(OPENERS)))

    @property
    def precedes_label(self) -> bool:
        return bool(_LABEL.match(self.following))

    @property
    def precedes_point(self) -> bool:
        """Return whether the number of a list's point follows, as in `2. The` and `(b) The`."""
        return bool(_NUMBER_OF_POINT.fullmatch(self.following)) and self.second[:1].isupper()

    @property
    def precedes_punctuation(self) -> bool:
        """Return whether a mark follows that cannot begin a sentence."""
        return self.following.startswith((",", ";", ":", "，", "،"))

    @property
    def follows_number(self) -> bool:
        return self.previous[-1:].isdecimal() or (self.token[:1].isdecimal() and self.word[-1:].isalpha())


class Vocabulary:
    """A record of how one text capitalises and abbreviates its words, which is collected when it is first needed."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _undotted(self) -> frozenset[str]:
        return frozenset(_UNDOTTED_WORD.findall(self._text))

    @cached_property
    def _abbreviated(self) -> frozenset[str]:
        found = _ABBREVIATED_WORD.findall(self._text)
        return frozenset(word for word, letter in found if not letter or starts_in_lower_case(letter)) - self._undotted

    def is_whole_word(self, word: str) -> bool:
        """Return whether the text also writes the word without a full stop."""
        return word in self._undotted

    def is_abbreviation(self, word: str) -> bool:
        """Return whether the word always has a full stop, and at least once has it inside a sentence."""
        return word in self._abbreviated

    def is_capitalised(self, word: str) -> bool:
        """Return whether the word has a capital that the text does not always give it."""
        return word.istitle() and word.lower() in self._undotted

    def begins_sentence(self, stop: FullStop) -> bool:
        """Return whether the word after the stop seems to have its capital because a sentence begins."""
        return not stop.next_is_abbreviated and self.is_capitalised(stop.next_word)


def starts_in_lower_case(text: str) -> bool:
    """Return whether the first letter would change at the start of a sentence. No Georgian letter does."""
    return text[:1].title() != text[:1]


def is_dotted(word: str) -> bool:
    """Return whether the word has full stops inside it, as `w.r.t` and `Ph.D` have, and is no address or number."""
    return bool(_DOTTED.fullmatch(word))


def lacks_vowel(word: str) -> bool:
    """Return whether the word is a contraction such as `Thm` or `zn`. An acronym in capitals is not."""
    is_acronym = not word[1:].islower()
    return not is_acronym and bool(_ALPHABETS_WITH_VOWELS.fullmatch(word)) and not _VOWEL.search(word)


def keep_item_numbers(paragraph: str, ends: Iterable[int]) -> Iterator[int]:
    """Yield the sentences' ends, but keep the number of a list item with the sentence after it."""
    for start, end in pairwise(sorted({0, *ends})):
        if end == len(paragraph):
            yield end
        elif first := _FIRST_ITEM.search(paragraph, max(start, end - CONTEXT_CHARACTERS), end):
            yield first.start()
        elif not _ONLY_A_MARKER.fullmatch(paragraph, start, end):
            yield end
