"""This module joins the lines of printed pages into paragraphs, for a PDF or for text that was extracted from one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from .page_furniture import Line, Page, body_and_footnotes, without_line_numbers

_SENTENCE_END = re.compile(r"""[.!?:。！？][”’"')\]]*\d{0,3}$""")
_ITEM = re.compile(r"[•◦▪●■]|(?:\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})\)|\d{1,3}\.|[a-u]\.|[-–*]|\[\d{1,3}\]) ")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)?")
_CONTINUES_AFTER_GAP = re.compile(r"[\w,-] *\n *\n *[a-z]{2}")
_BEGINS_WITH_A_NUMBER = re.compile(r"^ *\d{1,4}(?: |$)", re.MULTILINE)
_CENTRED_NUMBER = re.compile(r"\n\n(?: {15,}(?:- ?)?\d{1,3}(?: ?-)?|- ?\d{1,3} ?-) *(?=\n\n)")
_NARROWEST_WRAP, _WIDEST_WRAP = 35, 130
# A line is short if it and the next word would fill less than this share of a full line.
_SHORT_LINE_SHARE = 0.75
_WIDER_GAP = 1.35


def running_text(text: str) -> str | None:
    """Return the paragraphs of a text that has page breaks, line numbers or double spacing, and otherwise None."""
    if "\n" not in text:
        return None
    has_pages = "\f" in text.strip()
    if not (has_pages or _CONTINUES_AFTER_GAP.search(text) or len(_BEGINS_WITH_A_NUMBER.findall(text)) > 4):
        return None
    # Where the page breaks are lost, the page numbers still show them.
    pages = [_lines(page) for page in (text if has_pages else _CENTRED_NUMBER.sub("\\g<0>\f", text)).split("\f")]
    lines = [line for page in pages for line in page]
    is_wrapped = any(len(line.text) >= _NARROWEST_WRAP and not _SENTENCE_END.search(line.text) for line in lines)
    if (has_pages and is_wrapped) or _is_double_spaced(lines) or _has_line_numbers(pages):
        return paragraphs_of(pages)
    return None


def _lines(page: str) -> Page:
    lines = []
    for row, written in enumerate(page.expandtabs().split("\n")):
        if text := written.strip():
            right = len(written.rstrip())
            # A character is twice as high as it is wide.
            lines.append(Line(text, left=right - len(text), right=right, top=2 * row, size=2))
    return lines


def _is_double_spaced(lines: Sequence[Line]) -> bool:
    """Return whether blank lines often stand inside sentences, after lines as long as those of a printed page."""
    gaps = [(above, below) for above, below in pairwise(lines) if below.top - above.top > above.size]
    inside = sum(
        _NARROWEST_WRAP <= len(above.text) <= _WIDEST_WRAP and _continues_sentence(above, below)
        for above, below in gaps
    )
    return inside >= max(2, len(gaps) / 5)


def _has_line_numbers(pages: Sequence[Page]) -> bool:
    """Return whether the text is prose with at least a third of its lines numbered.

    A list of numbers inside an article does not count.
    """
    unchanged = sum(len(set(page) & set(without_line_numbers(page))) for page in pages)
    lines = [line for page in pages for line in page]
    is_prose = 4 * sum(len(line.text) >= _NARROWEST_WRAP for line in lines) >= len(lines)
    return is_prose and 3 * unchanged <= 2 * len(lines)


def _continues_sentence(above: Line, below: Line) -> bool:
    return below.text[0].islower() and not _ITEM.match(below.text) and not _SENTENCE_END.search(above.text)


def paragraphs_of(pages: Sequence[Page]) -> str:
    """Return the text of the pages, with a blank line between paragraphs.

    Footnotes come after the body, so that they interrupt no sentence.
    """
    words = Counter(word for page in pages for line in page for word in _WORD.findall(line.text.lower()))
    parts = body_and_footnotes([page for page in pages if page])
    hyphenates = _hyphenates(parts[0], words)
    return "\n\n".join(
        _join_lines(paragraph, words, hyphenates) for lines in parts for paragraph in _group_paragraphs(lines)
    )


def _group_paragraphs(lines: Sequence[Line]) -> Iterator[list[str]]:
    if not lines:
        return
    # The lines that end inside a sentence show how wide the text is, and how far apart its lines are.
    wrapped = [pair for pair in pairwise(lines) if _continues_sentence(*pair)] or list(pairwise(lines))
    width = median([above.right - above.left for above, _ in wrapped] or [0])
    gaps = sorted(below.top - above.top for above, below in wrapped if below.top > above.top)
    spacing = gaps[3 * len(gaps) // 4] if gaps else 0
    paragraph = [lines[0].text]
    for above, line, below in zip(lines, lines[1:], [*lines[2:], lines[-1]], strict=False):
        if _begins_paragraph(above, line, below, width, spacing):
            yield paragraph
            paragraph = []
        paragraph.append(line.text)
    yield paragraph


def _begins_paragraph(above: Line, line: Line, below: Line, width: float, spacing: float) -> bool:
    gap, is_item = line.top - above.top, _ITEM.match(line.text)
    if line.text[0].islower() and not is_item:
        return False
    first_word = (line.right - line.left) * len(line.text.split()[0]) / len(line.text)
    if above.right - above.left + first_word < _SHORT_LINE_SHARE * width and not _wraps_in_a_quotation(
        above, line, width
    ):
        return True
    is_apart, is_indented = gap > _WIDER_GAP * spacing, gap > 0 and line.left > above.left + 0.7 * line.size
    if _SENTENCE_END.search(above.text) or (is_item and re.search(r"(?:;|; and|; or)$", above.text)):
        is_heading = line.right - line.left < width / 2 and line.text[-1].isalpha() and not below.text[0].islower()
        return bool(
            is_item or is_apart or is_heading or (is_indented and (line.left > below.left or above.text[-1] == ":"))
        )
    # A heading ends without a stop.
    is_other_type = abs(line.size - above.size) > 0.12 * line.size
    return is_other_type or (is_apart and is_indented) or gap > 2 * _WIDER_GAP * spacing


def _wraps_in_a_quotation(above: Line, line: Line, width: float) -> bool:
    """Return whether the line `above` is short only because both lines are in a narrower block, such as a quotation."""
    is_level = abs(above.left - line.left) < line.size and abs(above.right - line.right) < 4 * line.size
    return is_level and above.right - above.left > width / 2 and not _SENTENCE_END.search(above.text)


def _hyphenated_halves(before: str, after: str) -> tuple[str, str] | None:
    """Return the two halves of a word that is cut by a hyphen at the end of a line."""
    first, second = re.search(r"([^\W\d_]+)-$", before[-40:]), re.match(r"[^\W\d_]+", after)
    return (first[1].lower(), second[0].lower()) if first and second else None


def _hyphenates(lines: Sequence[Line], words: Counter[str]) -> bool:
    """Return whether the document hyphenates words at the ends of lines.

    If it does not, a hyphen at the end of a line belongs to a compound.
    """
    cut = [halves for above, below in pairwise(lines) if (halves := _hyphenated_halves(above.text, below.text))]
    return sum(bool(words["".join(halves)]) for halves in cut) >= sum(bool(words["-".join(halves)]) for halves in cut)


def _join_lines(lines: Sequence[str], words: Counter[str], hyphenates: bool) -> str:
    """Join a paragraph's lines. A word that was cut is spelt as it is elsewhere in the document."""
    parts = [lines[0]]
    for before, after in pairwise(lines):
        if halves := _hyphenated_halves(before, after):
            whole, compound = words["".join(halves)], words["-".join(halves)]
            if after.startswith(("and ", "or ", "und ", "oder ")):
                parts.append(" ")
            elif whole > compound or (whole == compound and hyphenates and after[0].islower() and before[-2].islower()):
                parts[-1] = before[:-1]
        elif not (re.search(r"\S[-–—/]$", before) or unicodedata.east_asian_width(before[-1]) in "WF"):
            parts.append(" ")
        parts.append(after)
    return " ".join("".join(parts).replace("\xad", "").split())
