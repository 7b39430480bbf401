"""TAC KBP Event Nugget, 2014 and 2015."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import from_ldc, split_of
from ..formats import nuggets
from ..formats.marks import Mark
from ..formats.markup import blank_markup
from ..labelling.events import EventBuilder
from ..schema import Document

# A document's id may hold dots, so the endings are listed.
_ENDINGS = {
    "xml": r"\.(?:event_hoppers?|event_nuggets?|rich_ere)\.xml",
    "tbf": r"\.tbf",
    "brat": r"(?:\.tkn)?\.ann",
    "tokens": r"(?:\.tkn)?(?:\.txt)?\.tab",
    "text": r"(?:\.tkn|\.cmp|\.mpdf)?\.(?:txt|xml)",
}


def _kind(file: SourceFile) -> tuple[str, str] | None:
    """What the file is, and of which document."""
    for kind, ending in _ENDINGS.items():
        if match := re.search(ending + "$", file.path.name):
            return kind, file.path.name[: match.start()]
    return None


@dataclass(frozen=True)
class _Annotation:
    kind: str
    file: SourceFile
    mentions: list[nuggets.TbfMention] | None = None

    @property
    def year(self) -> str:
        return next((part for part in reversed(self.file.path.parts) if re.fullmatch(r"20\d\d", part)), "")

    def rank(self) -> tuple[str, int]:
        """The later year wins. Within a year the formats say the same, and XML is the least ambiguous."""
        return self.year, -list(_ENDINGS).index(self.kind)


class Kbp(EventBuilder):
    provenance = from_ldc("TAC KBP Event Nugget", "The Linguistic Data Consortium's annotators", "LDC2020T13", "kbp")
    layout = "source texts, with event XML, a .tbf file with its token tables, or brat files"

    def wants(self, file: SourceFile) -> bool:
        return _kind(file) is not None

    def read(self) -> Iterator[tuple[str, Document]]:
        found: dict[str, list[_Annotation]] = defaultdict(list)
        for (kind, name), files in self._by_kind.items():
            for file in files if kind in ("xml", "brat", "tbf") else ():
                listed = nuggets.parse_tbf(file.read_text(), str(file)) if kind == "tbf" else {name: None}
                for document, mentions in listed.items():
                    found[document].append(_Annotation(kind, file, mentions))
        for name, annotations in found.items():
            self.skip(
                "earlier annotations of documents that a later year repeats", len({a.year for a in annotations}) - 1
            )
            chosen = max(annotations, key=_Annotation.rank)
            yield split_of(chosen.file), self._document(name, chosen)

    @cached_property
    def _by_kind(self) -> dict[tuple[str, str], list[SourceFile]]:
        files: dict[tuple[str, str], list[SourceFile]] = {}
        for file in self.files:
            files.setdefault(_kind(file) or ("", ""), []).append(file)
        return files

    def _nearest(self, kind: str, name: str, to: SourceFile) -> SourceFile | None:
        candidates = self._by_kind.get((kind, name), [])
        return max(candidates, key=lambda file: len(set(file.path.parents) & set(to.path.parents)), default=None)

    def _document(self, name: str, annotation: _Annotation) -> Document:
        if (source := self._nearest("text", name, annotation.file)) is None:
            raise CorpusError(f"{annotation.file} annotates {name}, whose text is missing. Add source/{name}.txt.")
        raw = source.read_text(keep_offsets=True)
        # Some files count from the first character that is not a line break.
        shifts = dict.fromkeys([0, len(raw) - len(raw.lstrip("\ufeff\r\n"))])
        readings = [[mark.shifted(by) for mark in marks] for marks in self._readings(name, annotation) for by in shifts]
        marks = max(readings, key=lambda reading: sum(mark.fits(raw) + bool(mark.spans) for mark in reading))
        for mark in marks:
            if not mark.spans:
                raise CorpusError(f"{mark.place}: its tokens are in no table. Add token_offset/{name}.txt.tab.")
            if not mark.fits(raw):
                raise mark.misfit(raw)
        return self.document(name, *blank_markup(raw), marks, domain="forum" if "<post" in raw else "newswire")

    def _readings(self, name: str, annotation: _Annotation) -> Iterator[list[Mark]]:
        file = annotation.file
        if annotation.mentions is None:
            parse = nuggets.parse_event_xml if annotation.kind == "xml" else nuggets.parse_event_brat
            yield parse(file.read_text(), str(file))
            return
        if table := self._nearest("tokens", name, file):
            tokens = nuggets.parse_token_table(table.read_text(), str(table))
            yield [mention.by_tokens(tokens) for mention in annotation.mentions]
        yield [mention.by_characters() for mention in annotation.mentions]
