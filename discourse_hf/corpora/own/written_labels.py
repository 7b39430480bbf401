"""This module reads labels as language models and coding tools write them: decorated, or one to a line or row."""

import json
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence

from ...reading.cells import cell_text, label_name, labels_in, parse_list
from ...reading.tables.records import Record

_WRAPPERS = ("``````", "******", "****", "**", "``", '""', "''", "“”", "‘’", "„“", "«»", "[]")
_NAMES = ("label", "labels", "answer", "class", "category", "classification", "role", "tag", "tags")
_PREFIX = re.compile(rf"[*_]*+(?:final |predicted )?(?:{'|'.join(_NAMES)})[*_]*+ ?:(?:\*\*|_)?+ *+|[-*•] ++", re.I)
# A label does not explain itself, so these mark an answer that says more than the label.
_EXPLANATION = re.compile(r"""[:(*"“`]|[.,]_|_[-–—]_|(?:_[^_]++){4}""")
# A shorter text, such as "I agree.", can stand twice in a document by chance.
_MIN_PASSAGE_WORDS = 4
_MAX_CLASSES = 100


def undecorated(written: str) -> str:
    """Return a label without the emphasis, quotation marks, bullet or `Label:` that a language model put around it."""
    text = written.strip()
    while (inner := _strip_one_decoration(text)) != text and any(map(str.isalnum, inner)):
        text = inner
    return text


def _strip_one_decoration(text: str) -> str:
    if prefix := _PREFIX.match(text):
        return text[prefix.end() :]
    for wrapper in _WRAPPERS:
        opening, closing = wrapper[: len(wrapper) // 2], wrapper[len(wrapper) // 2 :]
        inner = text.removesuffix(".")[len(opening) : -len(closing)]
        if text.removesuffix(".") == opening + inner + closing and closing not in inner:
            return re.sub(r"^json(?=\s++[{\[])", "", inner).strip()
    return text


def plain_label(written: str, known: Container[str] = ()) -> str:
    """Return a label's plain name. Decoration stays only where it is part of one of the `known` names."""
    return name if (name := label_name(written)) in known else label_name(undecorated(written))


def written_labels_in(cell: object, separators: str | None, known: Container[str] = ()) -> list[str] | None:
    """Return the labels in a cell as they are written, or None if it is empty.

    A line break separates two labels, unless the whole cell is one of the `known` names or `separators` is empty.
    """
    is_one_text = isinstance(cell, str) and isinstance(parse_list(cell), str)
    if not is_one_text or separators == "" or label_name(cell) in known:
        return labels_in(cell, separators)
    answer = _answer_in(undecorated(str(cell)))
    lines = answer.splitlines() if isinstance(answer, str) else [answer]
    return [label for line in lines for label in labels_in(line, separators) or ()] or None


def _answer_in(text: str) -> object:
    """Return the label in an answer such as `{"label": "opinion"}`, or else the text itself."""
    if not text.startswith("{"):
        return text
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return next((value for key, value in answer.items() if key.lower() in _NAMES), text)


def wordy_labels(labels: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each label that looks like a wordy answer, with the commoner label that it mentions."""
    counts = Counter(labels)
    for label in filter(_EXPLANATION.search, counts):
        words = re.sub(r"[\W_]+", "_", f"_{label}_")
        for other, count in counts.most_common(_MAX_CLASSES):
            if count > counts[label] and f"_{other}_" in words:
                yield label, other
                break


def repeated_passages(
    records: Sequence[Record], text_column: str, id_column: str | None, place_columns: Sequence[str]
) -> Iterator[tuple[Record, Record]]:
    """Yield each row that repeats a passage, with the first row that has it.

    Coding tools write a passage once for each of its codes. Rows of different documents, or that differ in one of the
    `place_columns` such as the sentence's number, hold different passages.
    """
    first_rows: dict[tuple[str, ...], Record] = {}
    previous: tuple[str, ...] = ()
    document = ""
    for record in records:
        document = cell_text(record.values.get(id_column or "")) or document  # an empty id continues the one above
        key = (*(cell_text(record.values.get(column)) for column in (text_column, *place_columns)), document)
        if key[0] and key in first_rows and (key == previous or len(key[0].split()) >= _MIN_PASSAGE_WORDS):
            yield first_rows[key], record
        else:
            first_rows[key] = record
        previous = key
