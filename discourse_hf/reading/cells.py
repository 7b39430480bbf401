"""This module reads the value of a cell, whatever the format of its table, and labels as people type them."""

import ast
import contextlib
import datetime
import json
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import TypeGuard

from .errors import CorpusError

_MAX_NAME_DEPTH = 6
# APIs put the main text under these keys when an object has several texts.
_MAIN_KEYS = ("main", "text", "rendered", "basic", "plain", "value", "content", "html")
_STRING = r"""'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?"""
_LIST_ITEM = re.compile(rf"""(?:np\.str_\(({_STRING})\)|({_STRING}|[\w.]++|[\]}}]))(\s++(?=['"\w.\[{{-]))?""")
_FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f]*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]+)*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?%?")
_INVISIBLE = re.compile("[\0\xad\u200b\ufeff]")
# doccano joins labels with #. One at either end of a label, as in C# or #lede, belongs to it.
_JOINING_HASH = r"(?<=\S)#(?=[^\s#])"
# R, pandas and spreadsheets write an empty cell in these ways.
MISSING_MARKS = ("NA", "<NA>", "NaN", "nan", "#N/A", "NULL")
NO_TEXT_MARKS = (*MISSING_MARKS, "N/A", "None", "null")


def as_json_value(value: object) -> object:
    """Return a cell of any format as something that JSON can hold. A missing number becomes null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(key): as_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json_value(item) for item in value]
    if isinstance(value, datetime.datetime) and value.time() == datetime.time() and value.tzinfo is None:
        return value.date().isoformat()  # how a spreadsheet stores a plain date
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)


def as_text(value: object) -> str:
    """Return a cell as a string. A missing value is empty, and a value that is not text is written as JSON."""
    value = as_json_value(value)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def cell_text(cell: object) -> str:
    """Return a cell as a name or a label. A spreadsheet's 1.0 becomes `1`, and white space is normalised."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None or cell != cell else " ".join(str(cell).replace("\ufeff", "").split())


def is_list_of_strings(value: object) -> TypeGuard[list[str]]:
    """Return whether a value is a list that holds only strings."""
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def with_dotted_names(values: Mapping[str, object], depth: int = _MAX_NAME_DEPTH) -> dict[str, object]:
    """Return the values, and those inside each object under names such as `fields.bodyText`."""
    found = dict(values)
    for name, value in values.items():
        if depth and isinstance(value, dict):
            for inner, item in with_dotted_names(value, depth - 1).items():
                found.setdefault(f"{name}.{inner}", item)
    return found


def object_text(value: object, column: str, place: str) -> object:
    """Return the text in an object such as `{"main": "...", "kicker": null}`. Any other value comes back as it is."""
    if not isinstance(value, dict):
        return value
    # OpenReview wraps each of a review's fields in an object of its own.
    items = {key: item.get("value") if isinstance(item, dict) else item for key, item in value.items()}
    texts = {key: item for key, item in items.items() if item and isinstance(item, str | list)}
    if main := next((key for key in _MAIN_KEYS if key in value and isinstance(value[key], str | list)), None):
        return value[main]
    if len(texts) > 1:
        names = [f"{column}.{key}" for key in list(texts)[:20]]
        raise CorpusError(
            f"{place}: {column!r} holds several texts. Name one as the column: {' or '.join(names[:5])}. For an "
            f"article's text you can also join them, as in --text-column {','.join(names)}"
        )
    return next(iter(texts.values()), None)


def parse_list(value: object) -> object:
    """Parse a list that is written as JSON, or as Python or numpy prints it. Anything else comes back as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "array([")):
        for parse in (json.loads, _parse_printed_list):
            with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                if isinstance(parsed := parse(value.strip()), list):
                    return parsed
    return value


def _parse_printed_list(text: str) -> object:
    """Parse a printed list. numpy puts no commas between the items, and Python would join such strings into one."""
    if text.startswith("array("):
        text = text[len("array(") : text.rindex("]") + 1]
    return ast.literal_eval(_LIST_ITEM.sub(lambda item: (item[1] or item[2]) + (", " if item[3] else ""), text))


def guarded(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula. A plain number needs none."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguarded(cell: object) -> object:
    """Remove the apostrophe that `guarded` put before a formula."""
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def label_name(written: object) -> str:
    """Return the normalised name of a label.

    `Main Event` and `MAIN_EVENT` are one label, but `-1` and `1`, or `C` and `C++`, are two.
    """
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", cell_text(written))).casefold()
    text = text.rstrip("._ ").lstrip("_ ") or text.strip("_ ")
    return re.sub(r"(?<=\w)[\s_-]++(?=\w)|\s++", "_", re.sub("_+", " ", text))


def labels_in(cell: object, separators: str | None) -> list[str] | None:
    """Return the labels in a cell, or None if the cell is empty.

    The cell holds a list, a list written as text, or labels between separators.
    """
    if isinstance(value := parse_list(cell), list):
        return [text for item in value if (text := cell_text(item))]
    pattern = f"[;|,]|{_JOINING_HASH}" if separators is None else f"[{re.escape(separators)}]"
    parts = re.split(pattern, value) if separators != "" and isinstance(value, str) else [value]
    return [text for part in parts if (text := cell_text(part))] or None
