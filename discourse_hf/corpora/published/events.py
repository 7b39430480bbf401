"""This module reads the paper's event task, which says whether a sentence mentions an event, and with what realis.

Its corpus is TAC KBP Event Nugget, 2014 and 2015. CASIE, news with cyber-security events, is an open stand-in.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ...models.suggestions import unknown_name
from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import CorpusBuilder, Provenance, from_ldc, split_of
from ..base.download import Download
from ..base.sentences import split_text
from ..formats import nuggets
from ..formats.nuggets import parse_casie
from ..formats.standoff import Mark
from ..labelling.projection import coverage
from ..schema import Document

_TAG = re.compile(r"<(\s*+/)?\s*+([A-Za-z][\w-]*+)[^<>]*+>")
_INLINE = ("a", "b", "i", "img", "u")
_NOT_BODY = ("headline", "dateline", "datetime", "docid", "docno", "doctype")
_ANY = "event_mention"
_LABELS = ("actual_event", "generic_event", _ANY, "other")
# CASIE once writes General. A nugget without a realis is still a mention.
_REALIS = {"actual": "actual_event", "generic": "generic_event", "general": "generic_event", "other": "other", "": _ANY}
# A document's id may hold dots, so the endings are listed.
_ENDINGS = {
    "xml": r"\.(?:event_hoppers?|event_nuggets?|rich_ere)\.xml",
    "tbf": r"\.tbf",
    "brat": r"(?:\.tkn)?\.ann",
    "tokens": r"(?:\.tkn)?(?:\.txt)?\.tab",
    "text": r"(?:\.tkn|\.cmp|\.mpdf)?\.(?:txt|xml)",
}
_COMMIT = "2c8beef56d48e8de6599891c6a5e0e5f0d82e20c"
# About one nugget in 27 is recorded a character or two from where it stands.
_SHIFTS = sorted(range(-10, 11), key=abs)


def blank_markup(raw: str) -> tuple[str, str]:
    """Return the headline, and the text with all but its body replaced by white space, so that offsets still hold."""
    parts, headline, position, inside = [], "", 0, ""
    for tag in _TAG.finditer(raw):
        between, name = raw[position : tag.start()], tag[2].lower()
        if inside == "headline":
            headline += f" {between}"
        parts += ["\n" * len(between) if inside else between, (" " if name in _INLINE else "\n") * len(tag[0])]
        if name not in _INLINE:
            inside = name if name in _NOT_BODY and not tag[1] and not tag[0].endswith("/>") else ""
        position = tag.end()
    return headline, "".join([*parts, raw[position:]])


class EventBuilder(CorpusBuilder):
    """The base class of the builders that label each sentence with the realis of its events."""

    task_type = "multilabel"

    def labels(self) -> Sequence[str]:
        return _LABELS

    def document(self, name: str, headline: str, text: str, nuggets: Sequence[Mark], *, domain: str) -> Document:
        """Split a text into sentences, and label each with the realis of the nuggets that begin in it."""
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


def _classify_file(file: SourceFile) -> tuple[str, str] | None:
    """Return the kind of a file and the id of its document, or None if the file is not part of the corpus."""
    for kind, ending in _ENDINGS.items():
        if match := re.search(ending + "$", file.path.name):
            return kind, file.path.name[: match.start()]
    return None


@dataclass(frozen=True)
class _Annotation:
    """One file's annotation of a document. The `mentions` are given only for a `.tbf` file."""

    kind: str
    file: SourceFile
    mentions: list[nuggets.TbfMention] | None = None

    @property
    def year(self) -> str:
        return next((part for part in reversed(self.file.path.parts) if re.fullmatch(r"20\d\d", part)), "")

    def rank(self) -> tuple[str, int]:
        """Return a sort key that is highest for the preferred annotation of a document.

        A later year is preferred. Within a year all formats hold the same annotation, and XML is the least ambiguous.
        """
        return self.year, -list(_ENDINGS).index(self.kind)


class Kbp(EventBuilder):
    """TAC KBP Event Nugget of 2014 and 2015, which is the multitask paper's KBP.

    A sentence is labelled `event_mention` if an event nugget starts in it. It is also labelled `actual_event`,
    `generic_event` or `other`, by the nugget's realis. Where a later year repeats a document, that year's annotation is
    used.
    """

    provenance = from_ldc("TAC KBP Event Nugget", "The Linguistic Data Consortium's annotators", "LDC2020T13", "kbp")
    layout = "source texts, with event XML, a .tbf file with its token tables, or brat files"

    def wants(self, file: SourceFile) -> bool:
        return _classify_file(file) is not None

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
            files.setdefault(_classify_file(file) or ("", ""), []).append(file)
        return files

    def _nearest(self, kind: str, name: str, to: SourceFile) -> SourceFile | None:
        """Return the document's file of this kind that shares the most parent folders with `to`, or None."""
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
        """Yield each possible reading of an annotation. The positions of a `.tbf` file may be tokens or characters."""
        file = annotation.file
        if annotation.mentions is None:
            parse = nuggets.parse_event_xml if annotation.kind == "xml" else nuggets.parse_event_brat
            yield parse(file.read_text(), str(file))
            return
        if table := self._nearest("tokens", name, file):
            tokens = nuggets.parse_token_table(table.read_text(), str(table))
            yield [mention.by_tokens(tokens) for mention in annotation.mentions]
        yield [mention.by_characters() for mention in annotation.mentions]


class Casie(EventBuilder):
    """CASIE, a corpus of news with cyber-security events, which is an open stand-in for `kbp`.

    It has the labels of `kbp`. About one nugget in 27 is recorded a few characters from its text, and is moved there.
    """

    provenance = Provenance(
        title="CASIE",
        credit="Satyapanich, Ferraro and Finin (AAAI 2020)",
        homepage="https://github.com/Ebiquity/CASIE",
        terms="No licence is stated. Cite the authors.",
        folder="casie",
        downloads=(Download("casie.zip", f"https://github.com/Ebiquity/CASIE/archive/{_COMMIT}.zip"),),
    )
    layout = "the CASIE repository or its zip, with data/annotation/NUMBER.json"
    own_files = ("annotation/*",)

    def wants(self, file: SourceFile) -> bool:
        return file.path.suffix == ".json" and file.path.stem.isdigit()

    def read(self) -> Iterator[tuple[str, Document]]:
        for file in self.files:
            title, text, nuggets = parse_casie(file.read_text(), str(file))
            placed = [next((n for by in _SHIFTS if (n := nugget.shifted(by)).fits(text)), None) for nugget in nuggets]
            self.skip("nuggets whose text is not near their offsets", placed.count(None))
            document = self.document(file.path.stem, title, text, list(filter(None, placed)), domain="cybersecurity")
            if document.sentences:
                yield split_of(file), document
            else:
                self.skip("documents without text")
