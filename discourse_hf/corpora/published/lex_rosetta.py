"""This module reads Lex Rosetta, court decisions in Czech, French and German with each sentence's functional part."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from ...models.suggestions import unknown_name
from ...reading.cells import cell_text
from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import CorpusBuilder, Provenance
from ..base.download import Download
from ..base.rows import table_rows
from ..schema import Document

_REPOSITORY = "lexrosetta/caselaw_functional_segmentation_multilingual"
_ADDRESS = f"https://raw.githubusercontent.com/{_REPOSITORY}/ca7b8dff3081d1843730f1b22b7f0bd019e4727e/data"
_FOLDERS = {"cs": "Czech_Republic-CZ-1", "fr": "France-FR-1", "de": "Germany-DE-1"}
_LANGUAGE_CODES = {"czech": "cs", "french": "fr", "german": "de"}
_FILE_NAME = "annotator-1-ICAIL2021.csv"
_LABELS = {"L1 Background": "background", "L1 Analysis": "analysis", "L2 Outcome": "outcome"}
_HELD_OUT_SHARE = 0.2


@dataclass(frozen=True, kw_only=True)
class LexRosettaOptions:
    """The options of `lex_rosetta`.

    Attributes:
        language: The language of the decisions: `cs`, `fr`, `de`, or `all`.
        split_seed: The seed that draws the splits.
    """

    language: str = "all"
    split_seed: int = 0

    def __post_init__(self) -> None:
        if self._code not in (*_FOLDERS, "all"):
            raise CorpusError(unknown_name("language of lex_rosetta", self.language, (*_FOLDERS, "all")))

    @property
    def _code(self) -> str:
        return _LANGUAGE_CODES.get(self.language.lower(), self.language.lower())

    @property
    def folders(self) -> list[str]:
        """Return the publisher's folders for the chosen language."""
        return list(_FOLDERS.values()) if self._code == "all" else [_FOLDERS[self._code]]


class LexRosetta(CorpusBuilder):
    """Lex Rosetta, a corpus of court decisions in Czech, French and German.

    Each sentence is `background`, `analysis` or `outcome`, by the first annotator's labels. The French units are mostly
    clauses. The publisher names no splits, so a fifth of each language's decisions are drawn for testing, and a fifth
    for validation.
    """

    provenance = Provenance(
        title="Lex Rosetta",
        credit="Savelka and colleagues (ICAIL 2021)",
        homepage=f"https://github.com/{_REPOSITORY}",
        terms="No licence is stated. Cite the authors.",
        folder="lex_rosetta",
        downloads=tuple(
            Download(f"{folder}/{_FILE_NAME}", f"{_ADDRESS}/{folder}/{_FILE_NAME}") for folder in _FOLDERS.values()
        ),
    )
    task_type = "multiclass"
    options_class = LexRosettaOptions
    options: LexRosettaOptions
    layout = f"the folders {', '.join(_FOLDERS.values())}, each with {_FILE_NAME}"

    def labels(self) -> Sequence[str]:
        return list(_LABELS.values())

    def wants(self, file: SourceFile) -> bool:
        return file.path.name == _FILE_NAME and file.path.parent.name in self.options.folders

    def read(self) -> Iterator[tuple[str, Document]]:
        for folder in self.options.folders:
            if not any(file.path.parent.name == folder for file in self.files):
                raise CorpusError(f"{self.location} lacks {folder}/{_FILE_NAME}. Add it, or choose a language.")
        for file in self.files:
            documents = list(_documents(file))
            splits = draw_splits((document.id for document in documents), self.options.split_seed)
            yield from ((splits[document.id], document) for document in documents)


def draw_splits(ids: Iterable[str], seed: int) -> dict[str, str]:
    """Return each document's split: a fifth are for testing, a fifth for validation, and the rest for training.

    The publisher names no splits. Documents are ranked by a hash of the seed and their id, which gives the same splits
    on every machine and version of Python.
    """
    ranked = sorted(ids, key=lambda name: hashlib.sha256(f"{seed}/{name}".encode()).digest())
    count = round(_HELD_OUT_SHARE * len(ranked))
    names = ["test"] * count + ["validation"] * count + ["train"] * (len(ranked) - 2 * count)
    return dict(zip(ranked, names, strict=True))


def _documents(file: SourceFile) -> Iterator[Document]:
    by_document: dict[str, list[tuple[int, str, str]]] = defaultdict(list)
    for place, row in table_rows(file, ("Document", "Ordering", "Text", "Type")):
        position, label = cell_text(row["Ordering"]), cell_text(row["Type"])
        if label not in _LABELS:
            raise CorpusError(f"{place}: {unknown_name('type', label, _LABELS)}")
        if not position.isdecimal():
            raise CorpusError(f"{place}: Ordering is {position!r}, not a number. Use the file as it was published.")
        by_document[cell_text(row["Document"])].append((int(position), cell_text(row["Text"]), _LABELS[label]))
    for name, rows in by_document.items():
        rows.sort(key=lambda row: row[0])
        yield Document(
            id=PurePosixPath(name).stem,
            headline="",
            sentences=[text for _, text, _ in rows],
            labels=[[label] for _, _, label in rows],
            metadata={"domain": "law", "outlet": file.path.parent.name},
        )
