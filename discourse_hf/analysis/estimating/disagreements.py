"""This module turns the sentences on which coders disagree into a sample file, which an adjudicator fills in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...models.errors import UserError
from ...results.checked_labels import Design
from ...results.codebook import Codebook
from ..drawing.sample_files import CODERS_LABEL, sample_frame
from .study import Study


def disagreements_of(study: Study, codebooks: Sequence[Codebook]) -> pd.DataFrame | None:
    """Return a sample of the disputed sentences with each coder's label, or None if there are none."""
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
        for codebook, labels in zip(codebooks, coding, strict=True):
            shown[codebook.column(f"{CODERS_LABEL} {coder}")] = [_cell(given, codebook) for given in labels[rows]]
    return sample_frame(tagged, tagged.excerpt.iloc[rows], designs, None, codebooks, shown=shown)


def _cell(given: np.ndarray, codebook: Codebook) -> str:
    """Write one coder's labels for a sentence as the coder would."""
    if np.isnan(given).any():
        return ""
    return "|".join(np.array(codebook.labels)[given > 0]) or codebook.none or ""
