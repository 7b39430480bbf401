"""This module reads Webis-Editorials-16 (the paper's ARG), with the kinds of argumentative unit in each sentence.

Its files have rows of `index, label, clause fragment`, which are put back together into sentences.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...models.suggestions import unknown_name
from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import CorpusBuilder, Provenance, split_of
from ..base.download import Download
from ..schema import Document

UNIT_LABELS = ("anecdote", "assumption", "common-ground", "statistics", "testimony", "other")
_STRUCTURE = ("title", "par-sep", "no-unit", "continued")
# Sentence ends are not recorded. Final punctuation mostly lies outside the units, where it opens or closes a no-unit
# row. Inside a unit it ends a sentence only if a capital follows.
_CAPITAL = re.compile(r"""["'(]?[A-Z]""")
_LIST_NUMBER = re.compile(r"\d+ ?\\?\.")
_LEADING_STOP = re.compile(r"""["')\]]*\s?[.!?]+["')\]]*(?=\s|$)""")
_TRAILING_STOP = re.compile(r"""[.!?]["')\]]*$""")
_ABBREVIATION = re.compile(r"(?:\b[A-Z]|\b(?:Mr|Mrs|Ms|Dr|St|Sen|Rep|Gov|Gen|vs|[ap]\.m))\.$")
_ARCHIVE = "corpus-webis-editorials-16.zip"
_LABELS = {label: label.replace("-", "_") for label in UNIT_LABELS if label != "other"}
_OUTLETS = ("aljazeera", "foxnews", "guardian")


@dataclass
class Editorial:
    """A parsed editorial, with the unit labels and the paragraph number of each sentence."""

    title: str = ""
    sentences: list[str] = field(default_factory=list)
    labels: list[set[str]] = field(default_factory=list)
    paragraph: list[int] = field(default_factory=list)


def parse_editorial(text: str, source: str) -> Editorial:
    """Parse an editorial's file, and join its fragments into sentences."""
    editorial = Editorial()
    paragraph, is_open = 0, False

    def append(fragment: str, label: str) -> None:
        if not is_open:
            editorial.sentences.append("")
            editorial.labels.append(set())
            editorial.paragraph.append(paragraph)
        editorial.sentences[-1] = _join(editorial.sentences[-1], fragment)
        if label in UNIT_LABELS:
            editorial.labels[-1].add(label)

    for label, fragment in _resolve_continued(_rows(text, source)):
        if label == "title":
            editorial.title = _join(editorial.title, fragment)
        elif label == "par-sep":
            paragraph, is_open = editorial.paragraph[-1] + 1 if editorial.paragraph else 0, False
        elif fragment:
            numbering = is_open and editorial.sentences[-1].isdigit()
            if label == "no-unit" and is_open and not numbering and (stop := _LEADING_STOP.match(fragment)):
                append(stop[0], label)
                fragment, is_open = fragment[stop.end() :].strip(), False
            elif is_open and _ends_sentence(editorial.sentences[-1]) and _CAPITAL.match(fragment):
                is_open = False
            if fragment:
                append(fragment, label)
                is_open = label != "no-unit" or not _ends_sentence(editorial.sentences[-1])
    return editorial


def _ends_sentence(text: str) -> bool:
    ending = text[-12:]
    return bool(_TRAILING_STOP.search(ending)) and not _ABBREVIATION.search(ending) and not _LIST_NUMBER.fullmatch(text)


def _rows(text: str, source: str) -> list[tuple[str, str]]:
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        # Fields after the third are annotators' notes.
        fields = [*line.split("\t"), ""]
        if len(fields) < 3:
            raise CorpusError(f"{source}, line {number}: expected index, label and text, separated by tabs.")
        if (label := fields[1].strip()) not in (*UNIT_LABELS, *_STRUCTURE):
            raise CorpusError(f"{source}, line {number}: {unknown_name('label', label, UNIT_LABELS + _STRUCTURE)}")
        rows.append((label, fields[2].strip()))
    return rows


def _resolve_continued(rows: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Give each `continued` row the label of its unit, which stands on the unit's last row.

    A run of such rows that ends outside any unit keeps the label `continued`.
    """
    resolved, following = [], "continued"
    for label, fragment in reversed(rows):
        if label != "continued":
            following = label if label in UNIT_LABELS else "continued"
        resolved.append((following if label == "continued" else label, fragment))
    return resolved[::-1]


def _join(text: str, fragment: str) -> str:
    """Append a fragment to a text, and restore the spacing that the rows do not record."""
    in_quotation = text.count('"') % 2 == 1
    attaches = fragment.startswith((*".,;:!?)]", "'s ")) or (in_quotation and fragment.startswith('"'))
    opens = not text or text.endswith(("(", "[")) or (in_quotation and text.endswith('"'))
    return text + fragment if attaches or opens else f"{text} {fragment}"


class WebisEditorials(CorpusBuilder):
    """Webis-Editorials-16, a corpus of editorials with argumentative units. The paper calls it ARG.

    The files hold clause fragments, so the sentences are rebuilt from the punctuation. A sentence gets the label of
    each unit that it touches. As in the multitask paper, the label `other` is dropped.
    """

    provenance = Provenance(
        title="Webis-Editorials-16",
        credit="Al-Khatib, Wachsmuth, Kiesel, Hagen and Stein (COLING 2016)",
        homepage="https://zenodo.org/records/3254405",
        terms="Its files state none; CC BY 4.0 and this address are unconfirmed. Cite the authors.",
        folder="webis_editorials",
        downloads=(Download(_ARCHIVE, f"https://zenodo.org/records/3254405/files/{_ARCHIVE}"),),
    )
    task_type = "multilabel"
    layout = f"{_ARCHIVE}, or its folder annotated-txt"

    def labels(self) -> Sequence[str]:
        return list(_LABELS.values())

    def wants(self, file: SourceFile) -> bool:
        folders = file.path.parent.parts
        in_corpus = file.path.parent.name in (*_OUTLETS, "training", "validation", "test")
        return file.path.suffix == ".txt" and in_corpus and not any(f.startswith("unannotated") for f in folders)

    def read(self) -> Iterator[tuple[str, Document]]:
        # The archive holds every editorial twice: filed by outlet, and by split.
        by_outlet = [file for file in self.files if file.path.parent.name in _OUTLETS]
        by_split = [file for file in self.files if file.path.parent.name not in _OUTLETS]
        outlets = {file.read_bytes(): file.path.parent.name for file in by_outlet}
        for file in by_split or by_outlet:
            editorial = parse_editorial(file.read_text(), str(file))
            yield (
                split_of(file),
                Document(
                    id=f"{file.path.parent.name}/{file.path.stem}",
                    headline=editorial.title,
                    sentences=editorial.sentences,
                    labels=[[name for unit, name in _LABELS.items() if unit in units] for units in editorial.labels],
                    paragraph=editorial.paragraph,
                    metadata={"domain": "editorial", "outlet": outlets.get(file.read_bytes(), "")},
                ),
            )
