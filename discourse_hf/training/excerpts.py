"""Training documents without their headline or their later sentences, as users' texts often are."""

import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..corpora.schema import SENTENCE_COLUMNS

_LONGEST_OPENING = 8


@dataclass(frozen=True, kw_only=True)
class Excerpts:
    """The share of documents that lose their headline, and the share whose opening is added as one more document."""

    without_headline: float = 0.0
    openings: float = 0.0

    def __post_init__(self) -> None:
        for name in ("without_headline", "openings"):
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} is {getattr(self, name)}; it must be from 0 to 1.")

    @property
    def makes_excerpts(self) -> bool:
        return bool(self.without_headline or self.openings)

    def with_excerpts(self, rows: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
        """An excerpt keeps the labels that its sentences have in the whole document. The draws depend on a document's
        id alone, so that tasks on the same text, and runs with other seeds, share the frozen-layer cache."""
        whole: list[Mapping[str, Any]] = []
        openings: list[Mapping[str, Any]] = []
        for row in rows:
            draws = random.Random(f"excerpt/{row['id']}")
            whole.append({**row, "headline": ""} if draws.random() < self.without_headline else row)
            if draws.random() < self.openings:
                opening = _first_sentences(row, draws.randint(1, _LONGEST_OPENING))
                headline = draws.choice(("", row["headline"]))
                openings.append({**opening, "id": f"{row['id']}~opening", "headline": headline})
        return whole + openings


def _first_sentences(row: Mapping[str, Any], count: int) -> dict[str, Any]:
    cut = {name: row[name][:count] for name in SENTENCE_COLUMNS if row.get(name) is not None}
    if "soft_labels" in row:
        cut["soft_labels"] = {head: rows[:count] for head, rows in row["soft_labels"].items()}
    return {**row, **cut}
