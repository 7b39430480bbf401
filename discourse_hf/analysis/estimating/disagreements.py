"""The sentences on which coders disagree, as a sample file that an adjudicator fills in and gives back."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...models.errors import UserError
from ...results.checked_labels import Design
from ...results.codebook import Codebook
from ..drawing.sample_files import CODERS_LABEL, sample_frame
from .study import Study


def disagreements_of(study: Study, books: Sequence[Codebook]) -> pd.DataFrame | None:
    """Make a sample of the undecided sentences in their articles, with each coder's label. None if there are none."""
    if not study.checking or len(study.checking.codings.coders) < 2:
        raise UserError(
            "--disagreements needs the labels of two coders or more. Give each one's file with --checked, with the "
            "coder's name in its column coder."
        )
    tagged, codings = study.tagged, study.checking.codings
    disputed = tagged.excerpt[codings.disputed].groupby("article")["sentence"]
    designs = {
        int(article): Design(length=int(tagged.sizes[article]), drawn=sorted(numbers.tolist()), adjudicates=True)
        for article, numbers in disputed
    }
    if not designs:
        return None
    rows = tagged.excerpt.index.get_indexer(tagged.rows_of(list(designs)))
    shown = {}
    for coder, coding in codings.coders.items():
        for book, labels in zip(books, coding, strict=True):
            shown[book.column(f"{CODERS_LABEL} {coder}")] = [_cell(given, book) for given in labels[rows]]
    return sample_frame(tagged, tagged.excerpt.iloc[rows], designs, None, books, shown=shown)


def _cell(given: np.ndarray, book: Codebook) -> str:
    """Write one coder's labels for a sentence as the coder would."""
    if np.isnan(given).any():
        return ""
    return "|".join(np.array(book.labels)[given > 0]) or book.none or ""
