"""Labels as people type them."""

import re
import unicodedata
from typing import Any

from ...reading.cells import cell_text, parse_list

_INVISIBLE = re.compile("[\0\xad\u200b\ufeff]")
# doccano joins labels with #. One at either end of a label, as in C# or #lede, belongs to it.
_JOINING_HASH = r"(?<=\S)#(?=[^\s#])"
# How R, pandas and spreadsheets write an empty cell.
MISSING_MARKS = ("NA", "<NA>", "NaN", "nan", "#N/A", "NULL")


def label_name(written: object) -> str:
    """`Main Event`, `main event ` and `MAIN_EVENT` are one label. `-1` and `1`, or `C` and `C++`, are two."""
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", cell_text(written))).casefold()
    text = text.rstrip("._ ").lstrip("_ ") or text.strip("_ ")
    return re.sub(r"(?<=\w)[\s_-]++(?=\w)|\s++", "_", re.sub("_+", " ", text))


def labels_in(cell: Any, separators: str | None) -> list[str] | None:
    """The labels of a list, of a list written as text, or between separators. None for an empty cell."""
    if isinstance(value := parse_list(cell), list):
        return [text for item in value if (text := cell_text(item))]
    pattern = f"[;|,]|{_JOINING_HASH}" if separators is None else f"[{re.escape(separators)}]"
    parts = re.split(pattern, value) if separators != "" and isinstance(value, str) else [value]
    return [text for part in parts if (text := cell_text(part))] or None
