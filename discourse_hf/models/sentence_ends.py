"""Where the sentences of one paragraph end: nupunkt's answer, corrected where it is known to go wrong in news.

nupunkt learnt its abbreviations from legal text, so it takes `tax.` or `car.` for one, and lacks many titles.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from .abbreviations import ABBREVIATIONS, BEFORE_NUMBERS, TITLES

_CLOSERS = "\"'”’)\\]"
_OTHER_STOP = re.compile(r"[。！？｡।॥؟۔]++[」』）》】”’)\]]*+(?![とっ，、])")
_GLUED = re.compile(rf"""(?<=[\w%)\]”’"])[.?!]([{_CLOSERS}]{{0,3}})(?=[“‘(]?(?:[A-ZÀ-Þ][\w’']|[AI] ))""")
_LAST_WORD = re.compile(r"(?<![\w.])[\w.]*+\Z")
_ADDRESS = re.compile(r"://|@|www\.|\w[/\\_=]\w")
_NO_SENTENCE_START = re.compile(
    r"(?i:com|org|net|gov|edu|io|js|pdf|docx?|txt|exe|html?|jpg|png|tv|uk)\b|\w+(?:\(|\.[a-z])"
)
_SPACED_STOP = re.compile(
    rf"(?<![\w.])([^\W\d_]{{2,}}+)\.[{_CLOSERS}]*+(?=(?: *+\[\d{{1,3}}\]){{0,9}}+ ++[\"'“‘(]*+(\w++))"
)
_USUAL_STARTS = frozenset(["The", "He", "She", "It", "They", "We", "I", "But", "And", "This", "That", "In"])
_ENUMERATOR = re.compile(r"(?:^ *+\(?(?:\d{1,2}|[a-z]|[ivx]{2,4})\)?|(?<=:) ++1)\.\Z")
# Where a sentence only seems to end: "U.S. Secretary", "Sino-U.S. trade", and "Why?" Orwick asked.
_FALSE_END = re.compile(
    r"\b[A-Z]\.[A-Z]\.(?= ++(?:[a-z]|(?:Secretary|General|Attorney|Department|President|District|Supreme)\b))"
    r"""|[?!]["”’']++(?= ++(?!He |She |They |It |The )(?:[A-Z][\w.’'-]*+ ){1,3}"""
    r"(?:said|asked|wrote|tweeted|shouted|replied)(?:[.,]| (?:in|at|on) ))"
)
_FOOTNOTES = re.compile(r"(?: *+\[\d{1,3}\])++")
_CONTEXT = 60


def sentence_ends(paragraph: str, punkt: Callable[[str], Iterable[tuple[int, int]]]) -> list[int]:
    """`paragraph` has only plain spaces. `punkt` gives the spans of a text's sentences."""
    certain = sorted({0, *_glued_ends(paragraph), *(stop.end() for stop in _OTHER_STOP.finditer(paragraph))})
    ends = {len(paragraph), *certain}
    for start, end in pairwise([*certain, len(paragraph)]):
        ends.update(start + right for _, right in punkt(paragraph[start:end]))
    for stop in _SPACED_STOP.finditer(paragraph):
        word, following = stop.groups()
        if word in TITLES and following not in _USUAL_STARTS and stop[0].endswith("."):
            ends.discard(stop.end())
        elif _ends_sentence(word, following):
            ends.add(stop.end())
    ends -= {stop.end() for stop in _FALSE_END.finditer(paragraph)}
    ends = {marks.end() if end and (marks := _FOOTNOTES.match(paragraph, end)) else end for end in ends}
    return list(_with_whole_items(paragraph, sorted(ends)))


def _ends_sentence(word: str, following: str) -> bool:
    known = word in ABBREVIATIONS or (word.isupper() and word.capitalize() in ABBREVIATIONS)
    if known or not re.search("(?i)[aeiouy]", word):
        return False
    if following[0].isdigit():
        return word.islower() and word not in BEFORE_NUMBERS
    return following[0].isupper()


def _glued_ends(paragraph: str) -> Iterator[int]:
    """As in `said.Fares`, where a scraper has dropped the break between two paragraphs."""
    quotes = position = 0
    for stop in _GLUED.finditer(paragraph):
        quotes, position = quotes + paragraph.count('"', position, stop.start()), stop.start()
        before = paragraph[max(0, position - _CONTEXT) : position].rpartition(" ")[2]
        after = paragraph[stop.end() : stop.end() + _CONTEXT].partition(" ")[0]
        word = last[0] if (last := _LAST_WORD.search(before)) else ""
        is_short = re.search(r"(?:^|\.)[^\W\d]\Z", word) or (word.isdigit() and len(word) < 3 and position == len(word))
        is_abbreviated = paragraph[position] == "." and not stop[1] and (word in ABBREVIATIONS or is_short)
        is_code = re.match(r"[A-Z]{2,}\b", after) and not (word.isalpha() and word.islower())  # as in (AIR.PA)
        if is_abbreviated or is_code or _ADDRESS.search(before) or "@" in after or _NO_SENTENCE_START.match(after):
            continue
        # A straight quotation mark opens the next sentence, unless one is open.
        yield stop.end() - (stop[1].endswith('"') and quotes % 2 == 0)


def _with_whole_items(paragraph: str, ends: list[int]) -> Iterator[int]:
    """The number of a list's item belongs to the sentence after it."""
    for start, end in pairwise(ends):
        number = _ENUMERATOR.search(paragraph[start:end]) if end < len(paragraph) else None
        if number is None:
            yield end
        elif number.start():
            yield start + number.start()
