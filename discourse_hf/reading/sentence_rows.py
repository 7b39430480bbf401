"""Tells a table with a row for each sentence from one with a row for each article, and finds its columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from .cells import cell_text
from .columns import ColumnChoice, ambiguous, find_named, first_named, plain
from .errors import CorpusError
from .tables.records import Record

_SENTENCE = ("sentence_text", "sentence")
_DOCUMENT = ("doc_id", "document_id", "article_id", "story_id", "doc", "document", "article", "story", "file")
_NUMBERING = ("sentence_index", "sentence_number", "sent_idx", "sentence", "sentence_no", "sentence_id", "sent_id")
_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][+-]?\d+)?")
_LONGEST_USUAL_SENTENCE = 400


@dataclass(frozen=True, kw_only=True)
class RowColumns:
    """`whole` repeats the article's text on each of its rows. If `counted`, `order` counts the sentences, so that a
    gap means a missing row. `own` is this package's CSV."""

    text: str
    id: str | None
    headline: str | None
    order: str | None
    whole: str | None
    counted: bool
    own: bool


def row_columns(
    first: Sequence[Record], choice: ColumnChoice, *, order: str | None = None, assumed: bool = False
) -> RowColumns | None:
    """By a table's `first` records. None if a row is an article, unless rows are `assumed` to be parts of one."""
    table = _Sample(first)
    names = table.names
    numbering = next((name for name in (find_named(known, names) for known in _NUMBERING) if table.numeric(name)), None)
    own = _is_own(table)
    numbering = find_named("sentence", names) if own else numbering
    text, whole = _text_column(table, choice, [name for name in names if name != numbering], own=own, assumed=assumed)
    if text is None and numbering and not choice.text and plain(numbering) == "sentence":
        raise CorpusError(
            f"{table.place}: {numbering!r} holds numbers, and no other column has a usual name for the text. Name it "
            "with --text-column, or for a corpus with text_column."
        )
    if text is None:
        return None
    free = [name for name in names if name not in (text, whole)]
    key = find_named(choice.id, names) if choice.id else _document_column(table, choice, free, own=own)
    if not assumed:
        # A number beside a text may be anything, such as a sentence in years.
        is_short = median(map(len, table.cells(text))) < _LONGEST_USUAL_SENTENCE
        labelled = is_short and first_named(("label", "labels"), names)
        is_numbered = own or (numbering and key and (labelled or table.repeats(key, anywhere=True)))
        holds_lists = plain(text) == "sentences" or any(isinstance(row.values.get(text), list) for row in first)
        if holds_lists or not (is_numbered or first_named(_SENTENCE, [text])):
            return None
    position = find_named("start" if own else "position", free)
    chosen = find_named(order, names) if order else numbering or (position if table.numeric(position) else None)
    headline = first_named([choice.headline] if choice.headline else ("headline", "title"), free)
    return RowColumns(
        text=text,
        id=key,
        headline=headline or choice.find("headline", free, table.place),
        order=chosen,
        whole=whole,
        counted=chosen is not None and chosen == numbering and not plain(chosen).endswith("id"),
        own=own,
    )


class _Sample:
    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self.place = records[0].place
        self.names = list(dict.fromkeys(name for record in records for name in record.values))

    def cells(self, name: str | None) -> list[str]:
        return [cell_text(record.values.get(name or "")) for record in self.records]

    def numeric(self, name: str | None) -> bool:
        """A few other cells do not change that; they are refused when their rows are put in order."""
        filled = list(filter(None, self.cells(name))) if name else []
        return sum(bool(_NUMBER.fullmatch(cell)) for cell in filled) > len(filled) / 2

    def repeats(self, name: str | None, *, anywhere: bool = False) -> bool:
        cells = self.cells(name)
        return any(left and left == right for left, right in pairwise(sorted(cells) if anywhere else cells))


def _is_own(table: _Sample) -> bool:
    """Whether `tag` wrote it. Its sentences' numbers show that, or their offsets where the numbers are gone."""
    columns = [find_named(name, table.names) for name in ("id", "text", "start", "end")]
    if None in columns:
        return False
    if sentence := find_named("sentence", table.names):
        return table.numeric(sentence) or not any(table.cells(sentence))
    rows = zip(*map(table.cells, columns[1:]), strict=True)
    spans = [(int(start), int(end), text) for text, start, end in rows if start.isdecimal() and end.isdecimal()]
    fitting = sum(end - start == len(text) for start, end, text in spans)
    return fitting > len(table.records) / 2 and any(start for start, _, _ in spans)


def _text_column(
    table: _Sample, choice: ColumnChoice, names: list[str], *, own: bool, assumed: bool
) -> tuple[str | None, str | None]:
    """The column with a row's own text, and the one with its whole article's."""
    if choice.text or own:
        return find_named(choice.text or "text", table.names), None
    sentence = first_named(_SENTENCE, names)
    others = [name for name in names if not first_named(_SENTENCE, [name])]
    rival = first_named(("sentences", "text"), others) if assumed else None
    if assumed and not (rival or sentence):
        rival = find_named("paragraph", others)
    if not assumed or not (rival or sentence):
        rival = choice.find("text", others, table.place)
    if not (sentence and rival) or plain(rival) == "sentences":
        return rival or sentence, None
    filled = [
        (one, other) for one, other in zip(table.cells(sentence), table.cells(rival), strict=True) if one and other
    ]
    repeats = table.repeats(rival, anywhere=True)
    if filled and all(one in other and (repeats or other.startswith(one) or one[-1] in ".!?") for one, other in filled):
        return sentence, rival
    is_name = repeats or all(len(other) < len(one) or " " not in other for one, other in filled)
    if is_name and first_named(_DOCUMENT, [rival]):
        return sentence, None
    if table.repeats(rival) and not assumed:
        raise ambiguous("text", rival, sentence, table.place)
    return rival, None


def _document_column(table: _Sample, choice: ColumnChoice, names: list[str], *, own: bool) -> str | None:
    """Beside a column for the document, `id` is the row's own."""
    document, identifier = first_named(_DOCUMENT, names), find_named("id", names)
    if own or (document and plain(document) == "file" and table.repeats(identifier)):
        return identifier
    return document or identifier or choice.find("id", names, table.place)
