"""The cells of tagged and checked tables, after whichever program saved them last."""

import hashlib
from typing import Any

import pandas as pd

from ..corpora.base.rows import cell_text
from ..inference.writers import csv_rows
from ..reading.entries import as_text


def text_of(cell: Any) -> str:
    """Text stays as it is, but for half a surrogate pair, which becomes its escape as it does in `tag`'s CSV."""
    if not isinstance(cell, str):
        cell = "" if pd.isna(cell) is True else cell_text(cell) if isinstance(cell, float) else as_text(cell)
    return cell if cell.isascii() else cell.encode("utf-8", "backslashreplace").decode()


def unguarded(cell: Any) -> Any:
    """Without the apostrophe by which the CSV writer keeps text from being run as a formula."""
    is_guarded = isinstance(cell, str) and cell.startswith("'") and csv_rows([[cell[1:]]]) == csv_rows([[cell]])
    return cell[1:] if is_guarded else cell


def article_key(identifier: str) -> str:
    """Stands for an id in a sample, since Excel turns ids such as 007 and 2024-01-02 into numbers and dates.

    Samples that people have already checked depend on it, so it must never change.
    """
    return "a" + hashlib.blake2b(identifier.lstrip("'").strip().encode(), digest_size=8).hexdigest()
