"""This module separates the body of printed pages from running heads, page and line numbers, and footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from statistics import median

_PAGE_NUMBER = re.compile(
    r"(?i)[-–—(\[]? ?(?:(?:page|seite|p\.) ?)?(?:\d{1,4}|[ivx]{1,5})(?: ?(?:of|von|sur|/) ?\d+)? ?[-–—)\]]?"
)
MARGIN_MARK = re.compile(r"\d{1,3}|[A-H]")
_LINE_NUMBER = re.compile(r"(\d{1,4})(?:\s+|$)")
_NOTE_NUMBER = re.compile(r"(\d{1,3}|[*†])(?: *(?=[A-Z“\"‘\[(§])| +(?=\d)|$)")
# This is the stamp of the American courts' filing system. It needs a pattern, because a document of one page does not
# repeat it.
_FILING_STAMP = re.compile(r"(?:USCA\d* )?Case:? +#?\d\S+ .*\b(?:Document|Doc|ID)\b.*\bPages?\b.{0,40}")
# This matches a word or a quotation that ends before a footnote's number, but not the `s.` of `s.12` or the `para.` of
# `para.12`.
_BEFORE_REFERENCE = r"(?:(?:[a-z]{3}(?<!para)|\d{4}|[”\")\]])[.,;:]|[”\")\]]|[a-z]{2}(?! ))"
_EDGE_LINES = 8
_MAX_LINES_PER_PAGE = 150
_MIN_NUMBERED_LINES = 5
# Left and right pages may have different heads, so a head is looked for two pages away too.
_NEIGHBOURS = (-2, -1, 1, 2)
_SMALLER_TYPE = 0.93


@dataclass(frozen=True, slots=True)
class Line:
    """A printed line and its position.

    `top` grows down the page, and `size` is the font size. In plain text the unit is a character.
    """

    text: str
    left: float
    right: float
    top: float
    size: float


Page = list[Line]
# A run is a list of lines that begin with consecutive numbers. It holds each line's index and its number.
_Run = list[tuple[int, re.Match[str]]]


def body_and_footnotes(pages: Sequence[Page]) -> tuple[list[Line], list[Line]]:
    """Return the lines of the body and those of the footnotes, without running heads, page numbers and line numbers."""
    pages = _without_running_heads(
        [_join_line_pieces(_without_margin_marks(without_line_numbers(page))) for page in pages]
    )
    sizes = Counter[float]()
    for line in (line for page in pages for line in page):
        sizes[line.size] += len(line.text)
    # In a judgment with long footnotes, the body may be the lesser part of the text.
    body_size = max((size for size, count in sizes.items() if count >= sizes.total() / 4), default=0)
    bodies, footnotes = list[Page](), list[Page]()
    columns = [column for page in pages for column in _split_columns(page)]
    for column in columns:
        may_continue = bool(footnotes and footnotes[-1])
        start = _first_footnote(column, body_size, may_continue=may_continue) if len(columns) > 1 else len(column)
        bodies.append(column[:start])
        footnotes.append(column[start:])
    return list(chain(*bodies)), list(chain(*footnotes))


def _split_columns(page: Page) -> list[Page]:
    """Cut a page wherever its next line is drawn far higher up, since each column has footnotes of its own."""
    starts = [at for at, (above, line) in enumerate(pairwise(page), 1) if line.top < above.top - 5 * above.size]
    return [page[start:end] for start, end in pairwise([0, *starts, len(page)])]


def without_line_numbers(page: Page) -> Page:
    """Remove numbers that count the lines. Unlike a list's, they also stand on empty lines and inside sentences."""
    numbered = [(at, found) for at, line in enumerate(page) if (found := _LINE_NUMBER.match(line.text))]
    # Each number joins the run that is waiting for it, so that a line which begins with a year breaks no run.
    waiting: dict[int, _Run] = {}
    runs: list[_Run] = []
    for at, found in numbered:
        if (run := waiting.pop(int(found[1]), None)) is None:
            runs.append(run := [])
        run.append((at, found))
        waiting[int(found[1]) + 1] = run
    certain = [run for run in runs if _is_line_numbering(run)]
    # Where the page breaks are lost, the count starts again, and the last page may have only a few lines.
    ends = {run[-1][0] for run in certain}
    kept: list[Line | None] = list(page)
    for run in certain + [run for run in runs if int(run[0][1][1]) == 1 and run[0][0] - 1 in ends]:
        for at, found in run:
            line, rest = page[at], page[at].text[found.end() :]
            shift = (line.right - line.left) * found.end() / len(line.text)
            kept[at] = replace(line, text=rest, left=line.left + shift) if rest else None
    return [line for line in kept if line]


def _is_line_numbering(run: _Run) -> bool:
    """Return whether a run of numbers is a numbering of lines, and not a numbered list."""
    rests = [found.string[found.end() :] for _, found in run]
    is_dense = len(run) >= max(_MIN_NUMBERED_LINES, (run[-1][0] - run[0][0]) / 3)
    return is_dense and 4 * sum(not rest or rest[0].islower() for rest in rests) >= len(run)


def _without_margin_marks(page: Page) -> Page:
    """Remove the numbers and letters that stand beside the text, by which law reports are cited."""
    text = [line for line in page if not MARGIN_MARK.fullmatch(line.text)]
    if not text:
        return page
    left, right = min(line.left for line in text), max(line.right for line in text)
    top, bottom = min(line.top for line in text), max(line.top for line in text)
    return [line for line in page if (line.right >= left and line.left <= right) or not top <= line.top <= bottom]


def _join_line_pieces(page: Page) -> Page:
    """Join the pieces of one line, such as a footnote's raised number and the words around it."""
    lines = page[:1]
    for piece in page[1:]:
        line = lines[-1]
        size, gap = max(line.size, piece.size), piece.left - line.right
        if abs(piece.top - line.top) < 0.6 * size and gap > -size / 2:
            text = line.text + " " * (gap > size / 8) + piece.text
            lines[-1] = replace(
                max(line, piece, key=lambda part: len(part.text)), text=text, left=line.left, right=piece.right
            )
        else:
            lines.append(piece)
    return lines


def _without_running_heads(pages: Sequence[Page]) -> list[Page]:
    """Remove page numbers, and lines that neighbouring pages repeat, from the top and the bottom of each page."""
    ordered = [sorted(page, key=lambda line: line.top) for page in pages]
    removed: list[set[Line]] = [set() for _ in pages]
    for step in (1, -1):
        edges = [page[::step][:_EDGE_LINES] for page in ordered]
        counts = Counter(signature for edge in edges for signature in set(map(_signature, edge)))
        fewest = 2 if len(pages) <= 4 else 3
        for number, edge in enumerate(edges):
            near = [
                (away, line) for away in _NEIGHBOURS if 0 <= number + away < len(edges) for line in edges[number + away]
            ]
            has_number = False
            for line in edge:
                is_repeated = counts[_signature(line)] >= fewest and any(_repeats(line, *other) for other in near)
                is_number = not has_number and bool(_PAGE_NUMBER.fullmatch(line.text))
                if not (is_repeated or is_number or _FILING_STAMP.fullmatch(line.text)):
                    break
                has_number |= is_number
                removed[number].add(line)
    return [[line for line in page if line not in gone] for page, gone in zip(pages, removed, strict=True)]


def _signature(line: Line) -> tuple[str, int]:
    """Return a line's text without digits, and its font size, which a running head keeps on every page.

    The size is included because a title is set larger than the head that repeats it.
    """
    return re.sub(r"[\d\s]+", "", line.text), round(line.size)


def _repeats(line: Line, away: int, other: Line) -> bool:
    """Return whether `other`, which is `away` pages further on, repeats the line.

    Each number in it must stay the same or advance with the pages.
    """
    if _signature(line) != _signature(other):
        return False
    numbers, others = (sorted(map(int, re.findall(r"\d{1,9}", each.text))) for each in (line, other))
    return len(numbers) == len(others) and all(number in others or number + away in others for number in numbers)


def _first_footnote(page: Page, body_size: float, *, may_continue: bool) -> int:
    """Return the index of the first line of a page's footnotes, or the page's length if it has none.

    Footnotes are in smaller type down to the page's end, or begin with a number that the text above refers to. A
    note from the page before `may_continue` without a number.
    """
    start = len(page)
    while start and (page[start - 1].size < _SMALLER_TYPE * body_size or len(page[start - 1].text) < 4):
        start -= 1
    is_lowest = 0 < start < len(page) and page[start].top > median(line.top for line in page[:start])
    if not (is_lowest and (may_continue or any(_NOTE_NUMBER.match(line.text) for line in page[start:]))):
        start = len(page)
    first = max(0, start - _MAX_LINES_PER_PAGE)
    for at, line in enumerate(page[first:start], first):
        if at and (note := _NOTE_NUMBER.match(line.text)):
            # Extraction may put a space before the reference. That form counts only where the note cuts a sentence.
            cuts_sentence = note[0] == line.text and page[at - 1].text[-1].islower() and len(page[at - 1].text) > 30
            reference = re.compile(rf"{_BEFORE_REFERENCE}{' ?' if cuts_sentence else ''}{re.escape(note[1])}(?: |$)")
            if any(reference.search(above.text) for above in page[first:at]):
                return at
    return start
