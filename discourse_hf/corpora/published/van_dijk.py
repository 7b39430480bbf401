"""This module reads VD1 and VD3, which use Van Dijk's schema, from tables or brat. Their own files are not public."""

from collections.abc import Iterator
from typing import ClassVar

from ...reading.cells import label_name
from ...reading.sources import SourceFile
from ..base.builder import Provenance
from ..base.rows import is_table
from ..own.annotation_tools import Brat
from ..own.drafts import Draft
from ..own.sentence_table import Table, TableOptions

_VAN_DIJK = (
    "lede",
    "main_event",
    "consequence",
    "circumstances",
    "previous_event",
    "historical_event",
    "expectation",
    "evaluation",
    "verbal_reaction",
)


def _ace_provenance(title: str, credit: str) -> Provenance:
    terms = "Its texts are from ACE, licensed by the Linguistic Data Consortium; not to be shared."
    return Provenance(title=title, credit=credit, homepage="", terms=terms, folder=title.lower(), licensed=True)


class Vd1(Table, Brat):
    """The multitask paper's VD1, a corpus of news with nine roles from Van Dijk's schema.

    Its files are not public, so their layout is unknown. Convert them to a `table` or a `brat` folder. Text that is
    labelled `headline` becomes the headline.
    """

    provenance = _ace_provenance("VD1", "Yarlott and colleagues (2018)")
    options_class = TableOptions
    layout = "the annotations from their authors, as a table or a brat folder"
    schema_labels: ClassVar[tuple[str, ...]] = _VAN_DIJK
    spellings: ClassVar[dict[str, str | None]] = {
        **{f"{label}s": label for label in _VAN_DIJK},
        "lead": "lede",
        "circumstance": "circumstances",
        "history": "historical_event",
    }

    def wants(self, file: SourceFile) -> bool:
        return is_table(file) or Brat.wants(self, file)

    def tables(self) -> list[SourceFile]:
        return list(filter(is_table, self.files))

    def drafts(self) -> Iterator[Draft]:
        return map(_extract_headline, (*Table.drafts(self), *Brat.drafts(self)))


class Vd3(Vd1):
    """The multitask paper's VD3, which adds `explanation` and `secondary_event` to the roles of `vd1`.

    It is read as `vd1` is.
    """

    provenance = _ace_provenance("VD3", "Spangher, May, Shiang and Deng (EMNLP 2021)")
    schema_labels = (*_VAN_DIJK, "explanation", "secondary_event")
    spellings: ClassVar = {**Vd1.spellings, "explanations": "explanation", "secondary_events": "secondary_event"}


def _extract_headline(draft: Draft) -> Draft:
    """Move the text that is labelled `headline` from the document's sentences to its headline."""
    is_title = [list(map(label_name, labels or ())) == ["headline"] for labels in draft.labels]
    titles = [sentence for sentence, title in zip(draft.sentences, is_title, strict=True) if title]
    draft.headline = " ".join(titles) or draft.headline
    for name in ("sentences", "labels", "places", "paragraph", "offsets"):
        if (column := getattr(draft, name)) is not None:
            setattr(draft, name, [value for value, title in zip(column, is_title, strict=True) if not title])
    return draft
