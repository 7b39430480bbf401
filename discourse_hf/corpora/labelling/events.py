"""The paper's event task: whether a sentence mentions an event, and its realis."""

import html
from collections.abc import Sequence

from ...models.suggestions import unknown_name
from ...reading.errors import CorpusError
from ..base.builder import CorpusBuilder
from ..base.sentences import split_text
from ..formats.marks import Mark
from ..schema import Document
from .projection import coverage

_ANY = "event_mention"
_LABELS = ("actual_event", "generic_event", _ANY, "other")
# CASIE once writes General. A nugget without a realis is still a mention.
_REALIS = {"actual": "actual_event", "generic": "generic_event", "general": "generic_event", "other": "other", "": _ANY}


class EventBuilder(CorpusBuilder):
    task_type = "multilabel"

    def labels(self) -> Sequence[str]:
        return _LABELS

    def document(self, name: str, headline: str, text: str, nuggets: Sequence[Mark], *, domain: str) -> Document:
        for nugget in nuggets:
            if nugget.label.lower() not in _REALIS:
                raise CorpusError(f"{nugget.place}: {unknown_name('realis', nugget.label, filter(None, _REALIS))}")
        split = split_text(text)
        covered, outside = coverage(((_REALIS[n.label.lower()], *min(n.spans)) for n in nuggets), split.offsets)
        self.skip("nuggets outside the sentences, as in a headline", outside)
        return Document(
            id=name,
            headline=" ".join(html.unescape(headline).split()),
            sentences=[html.unescape(sentence) for sentence in split.sentences],
            labels=[[label for label in _LABELS if label in found or (label == _ANY and found)] for found in covered],
            paragraph=split.paragraph,
            offsets=split.offsets,
            metadata={"domain": domain, "outlet": ""},
        )
