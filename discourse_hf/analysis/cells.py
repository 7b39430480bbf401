"""The cells of tagged and checked tables, after whichever program saved them last."""

import hashlib
from typing import Any

import pandas as pd

from ..reading.cells import as_text, cell_text


def text_of(cell: Any) -> str:
    """Text stays as it is, but for half a surrogate pair, which becomes its escape as it does in `tag`'s CSV."""
    if not isinstance(cell, str):
        cell = "" if pd.isna(cell) is True else cell_text(cell) if isinstance(cell, float) else as_text(cell)
    return cell if cell.isascii() else cell.encode("utf-8", "backslashreplace").decode()


def article_key(identifier: str) -> str:
    """Stands for an id in a sample, since Excel turns ids such as 007 and 2024-01-02 into numbers and dates.

    Samples that people have already checked depend on it, so it must never change.
    """
    return "a" + hashlib.blake2b(identifier.lstrip("'").strip().encode(), digest_size=8).hexdigest()
