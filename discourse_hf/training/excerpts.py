"""This module makes training documents resemble users' texts, which often lack a headline or are very short."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

from ..corpora.in_memory import Row
from ..corpora.schema import SENTENCE_COLUMNS
from ..models.errors import UserError
from ..models.rows import as_document
from ..models.suggestions import check_choice
from .batches import soft_labels_of

_LONGEST_OPENING, _LONGEST_BRIEF = 8, 4
_SHORT_SENTENCE_WORDS = (4, 16)


@dataclass(frozen=True, kw_only=True)
class Excerpts:
    """The recipe keys that remove headlines from training documents, and add their openings as documents."""

    without_headline: float = 0.0
    """The share of the training documents that lose their headline, since many texts have none. Default: 0."""
    openings: float = 0.0
    """The share of the training documents whose first 1 to 8 sentences are added as one more document.

    The sentences keep their labels, and half of these openings have no headline. Default: 0.
    """
    lead: str | None = None
    """A label, such as `main_event`, at which each opening begins. It needs `openings`.

    An opening is then a news brief: the first sentence with that label, and up to three more. In half of the briefs,
    each sentence is cut to between 4 and 16 words. Default: none.
    """

    def __post_init__(self) -> None:
        for name in ("without_headline", "openings"):
            if not 0 <= getattr(self, name) <= 1:
                raise UserError(f"{name} is {getattr(self, name)}; it must be from 0 to 1.")
        if self.lead is not None and not self.openings:
            raise UserError("lead says where the openings begin. Add openings: 1, or remove it.")

    @property
    def makes_excerpts(self) -> bool:
        """Whether any document is changed or added."""
        return bool(self.without_headline or self.openings)

    def with_excerpts(self, rows: Iterable[Row], names: Sequence[str] = (), head: str = "") -> list[Row]:
        """Return the documents, some with their headline removed, followed by short excerpts as extra documents.

        An excerpt keeps the labels that its sentences have in the whole document. The random choices depend only on a
        document's id, so that other tasks and other seeds can share the frozen-layer cache.

        `names` are the task's labels, which must include `self.lead`. For rows that teachers have labelled, `head`
        names the head whose probabilities give the labels.
        """
        if self.lead is not None:
            check_choice("lead", self.lead, names)
        whole: list[Row] = []
        openings: list[Row] = []
        for row in rows:
            draws = random.Random(f"excerpt/{row['id']}")
            whole.append({**row, "headline": ""} if draws.random() < self.without_headline else row)
            if draws.random() >= self.openings:
                continue
            if self.lead is None:
                opening = _sentences(row, slice(draws.randint(1, _LONGEST_OPENING)))
            elif any(found := _has_label(row, self.lead, names, head)):
                opening = _brief(row, found.index(True), draws)
            else:
                continue
            openings.append({**opening, "id": f"{row['id']}~opening", "headline": draws.choice(("", row["headline"]))})
        return whole + openings


def _has_label(row: Row, label: str, names: Sequence[str], head: str) -> list[bool]:
    """Return for each sentence whether it has the label: as its gold label, or as the teachers' likeliest in `head`."""
    if head:
        return list((soft_labels_of(row)[head].argmax(1) == names.index(label)).tolist())
    return [label in (labels or ()) for labels in as_document(row)["labels"]]


def _brief(row: Row, lead: int, draws: random.Random) -> Row:
    """Make a short news item from the lead sentence and up to three sentences after it.

    Some items keep a line that stands before the lead, such as a byline. In half of the items, the sentences from the
    lead on are cut short. Otherwise the model would learn that a short first or last sentence is always such a line.
    """
    start = 0 if lead == 1 and draws.random() < 0.5 else lead
    brief = _sentences(row, slice(start, lead + draws.randint(1, _LONGEST_BRIEF)))
    if draws.random() < 0.5:
        sentences = as_document(brief)["sentences"]
        sentences[lead - start :] = [
            _first_words(sentence, draws.randint(*_SHORT_SENTENCE_WORDS)) for sentence in sentences[lead - start :]
        ]
    return brief


def _first_words(sentence: str, count: int) -> str:
    words = sentence.split()
    return " ".join(words[:count]).rstrip(",;:") + "." if count < len(words) else sentence


def _sentences(row: Row, part: slice) -> Row:
    """Return the document with only a slice of its sentences, and of their labels."""
    cut: Row = {name: cast(Sequence[object], row[name])[part] for name in SENTENCE_COLUMNS if row.get(name) is not None}
    if "soft_labels" in row:
        cut["soft_labels"] = {head: rows[part] for head, rows in soft_labels_of(row).items()}
    return {**row, **cut}
