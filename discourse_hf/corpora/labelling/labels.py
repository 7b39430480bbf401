"""Labels as people type them."""

import re
import unicodedata
from typing import Any

from ...reading.articles import parse_list
from ..base.rows import cell_text

_INVISIBLE = re.compile("[\0\xad\u200b\ufeff]")


def label_name(written: object) -> str:
    """`Main Event`, `main event ` and `MAIN_EVENT` are one label. `-1` and `1`, or `C` and `C++`, are two."""
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", cell_text(written))).casefold()
    text = text.rstrip("._ ").lstrip("_ ") or text.strip("_ ")
    return re.sub(r"(?<=\w)[\s_-]++(?=\w)|\s++", "_", re.sub("_+", " ", text))


def labels_in(cell: Any, separators: str) -> list[str] | None:
    """The labels of a list, of a list written as text, or between separators. None for an empty cell."""
    if isinstance(value := parse_list(cell), list):
        return [text for item in value if (text := cell_text(item))]
    parts = re.split(f"[{re.escape(separators)}]", str(value)) if separators and isinstance(value, str) else [value]
    return [text for part in parts if (text := cell_text(part))] or None
