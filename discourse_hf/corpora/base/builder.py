"""This module defines the base class of every corpus builder."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar

import datasets

from ...models import full_stops, other_sentence_ends, sentence_ends, splitting
from ...reading.errors import CorpusError
from ...reading.sources import SourceFile, list_files, sha256_of
from ..parses import Parse
from ..schema import SPLIT_NAMES, SPLITS, Document, Pair, document_features
from .download import Download, locate

_REPORT_FILE = "report.json"
_MAX_NOTES = 20
_READING_LIBRARIES = (
    "bibtexparser",
    "chardet",
    "nupunkt",
    "openpyxl",
    "py3langid",
    "pypdfium2",
    "rispy",
    "sentencex",
    "python-docx",
    "selectolax",
    "striprtf",
    "trafilatura",
)


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """The source, credit and terms of a corpus.

    Attributes:
        title: The corpus's name, as its authors write it.
        credit: Who made and labelled it.
        homepage: The publisher's page. It is empty for a user's own corpus.
        terms: Its licence, or what is known of its terms of use.
        folder: The name of its folder under `$DISCOURSE_HF_DATA`.
        downloads: The files to fetch from the publisher. Without any, the user has to bring the files.
        licensed: Whether its text must not be published.
        open: Whether its text is known to be free to publish.
    """

    title: str
    credit: str
    homepage: str
    terms: str
    folder: str
    downloads: tuple[Download, ...] = ()
    licensed: bool = False
    open: bool = False


def own_source(title: str, folder: str) -> Provenance:
    """Return the provenance of a format, where the package cannot know whose data it holds."""
    return Provenance(title=title, credit="See its source", homepage="", terms="Those of its source.", folder=folder)


def from_ldc(title: str, credit: str, catalogue: str, folder: str) -> Provenance:
    """Return the provenance of a corpus that the Linguistic Data Consortium licenses."""
    return Provenance(
        title=title,
        credit=credit,
        homepage=f"https://catalog.ldc.upenn.edu/{catalogue}",
        terms=f"Licensed by the Linguistic Data Consortium ({catalogue}); not to be shared.",
        folder=folder,
        licensed=True,
    )


@dataclass(frozen=True, kw_only=True)
class NoOptions:
    """The options of a corpus that has none."""


class CorpusBuilder(datasets.GeneratorBasedBuilder):
    """A `datasets` builder whose cache entry is named after its files, its options and the readers' code.

    A subclass sets the class attributes and implements `labels`, `wants` and `read`. The manual's list of corpora is
    generated from each subclass's docstring, and from the `Attributes` in the docstring of its options.

    Attributes:
        provenance: The corpus's source, credit and terms.
        schema: What a row is: `documents`, `pairs` or `parses`.
        task_type: The type of the head that learns from the corpus.
        options_class: The dataclass that declares the corpus's options.
        layout: The files that are expected, in words, for messages and for the manual.
        own_files: Patterns for the ends of the corpus's own paths, if the publisher's archive holds more than the
            corpus. Files that someone has copied out of those folders match none of them, and are all read.
        options: The options that the user chose, as an instance of `options_class`.
    """

    provenance: ClassVar[Provenance]
    schema: ClassVar[str] = "documents"
    task_type: ClassVar[str]
    options_class: ClassVar[type] = NoOptions
    layout: ClassVar[str]
    own_files: ClassVar[tuple[str, ...]] = ()

    def __init__(self, name: str, location: Path | SourceFile, options: object) -> None:
        self.location = location
        self.options = options
        self.files = self.find_files()
        self._skipped: Counter[str] = Counter()
        self._notes: list[str] = []
        super().__init__(dataset_name=name, hash=self._digest())

    @classmethod
    def locate(cls, data_dir: str | os.PathLike[str] | None, options: object) -> Path:
        """Return the corpus's folder or file, after downloading it if necessary."""
        source = cls.provenance
        wanted = cls.layout + (f" ({source.homepage})" if source.homepage else "")
        return locate(source.folder, source.downloads, data_dir, wanted=wanted)

    @property
    def path(self) -> Path:
        """Return the corpus's path on disk. For a DataFrame, it is that of a temporary file."""
        return self.location.container if isinstance(self.location, SourceFile) else self.location

    def find_files(self) -> list[SourceFile]:
        """Return the files to read. No other file of an archive is ever unpacked."""
        if not (files := [file for file in list_files(self.location) if self.wants(file)]):
            raise self._nothing_found()
        return [file for file in files if any(map(file.path.match, self.own_files))] or files

    def labels(self) -> Sequence[str]:
        """Return the names of the labels, in the order of their indices."""
        raise NotImplementedError

    def wants(self, file: SourceFile) -> bool:
        """Return whether the file belongs to the corpus."""
        raise NotImplementedError

    def read(self) -> Iterator[tuple[str, Document | Pair | Parse]]:
        """Yield each row with the name of its split."""
        raise NotImplementedError

    def features(self) -> datasets.Features:
        """Return the columns of the corpus, with their types."""
        return document_features(self.labels())

    def skip(self, reason: str, count: int = 1) -> None:
        """Count something that is left out."""
        if count:
            self._skipped[reason] += count

    def note(self, message: str) -> None:
        """Record a warning about something that is kept."""
        self._notes.append(message)

    def report(self) -> tuple[dict[str, int], list[str]]:
        """Return the counts of `skip` and the first notes, whether or not the corpus came from the cache."""
        skipped, notes = json.loads((Path(self.cache_dir) / _REPORT_FILE).read_text(encoding="utf-8"))
        if len(notes) > _MAX_NOTES:
            notes[_MAX_NOTES:] = [f"{len(notes) - _MAX_NOTES} more remarks"]
        return skipped, notes

    def contents(self) -> object:
        """Return the digests and paths of the input files, which are part of the cache key."""
        digests = [sha256_of(path) for path in dict.fromkeys(file.container for file in self.files)]
        return digests, [str(file.path) for file in self.files]

    def _digest(self) -> str:
        package = Path(__file__).parents[2]
        code = [path for folder in ("corpora", "reading") for path in sorted((package / folder).rglob("*.py"))]
        code += sorted((package / "reading").rglob("*.toml"))
        code += [Path(str(module.__file__)) for module in (full_stops, other_sentence_ends, sentence_ends, splitting)]
        identity = (list(map(sha256_of, code)), list(map(version, _READING_LIBRARIES)), self.contents(), self.options)
        return hashlib.sha256(repr(identity).encode()).hexdigest()[:32]

    def _info(self) -> datasets.DatasetInfo:
        source = self.provenance
        return datasets.DatasetInfo(
            description=source.title,
            citation=source.credit,
            homepage=source.homepage,
            license=source.terms,
            features=self.features(),
        )

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        # Reading happens here because `datasets` hides errors from `_generate_examples` behind a generic one.
        found: dict[str, tuple[str, Document | Pair | Parse]] = {}
        for split, document in self.read():
            # An archive beside its unpacked copy gives every document twice, which is harmless.
            if found.setdefault(document.id, (split, document)) != (split, document):
                raise CorpusError(
                    f"{self.location} holds the document {document.id!r} twice, with different contents or in "
                    "different splits. Keep one copy."
                )
        if not found and self._skipped:
            reasons = "; ".join(f"{count} {reason}" for reason, count in self._skipped.most_common(3))
            raise CorpusError(f"nothing in {self.location} can be used: it holds {reasons}.")
        if not found:
            raise self._nothing_found()
        (Path(self._output_dir) / _REPORT_FILE).write_text(json.dumps([self._skipped, self._notes]), encoding="utf-8")
        # A user's own rows keep their order. A published corpus is sorted, so that its packaging does not matter.
        order = sorted(found) if self.provenance.homepage else list(found)
        by_split = {name: [found[key][1] for key in order if found[key][0] == name] for name in SPLITS}
        return [datasets.SplitGenerator(name, {"documents": rows}) for name, rows in by_split.items() if rows]

    def _nothing_found(self) -> CorpusError:
        return CorpusError(f"{self.location} holds no {self.provenance.title} {self.schema}. Expected {self.layout}.")

    def _generate_examples(self, documents: list[Document | Pair | Parse]) -> Iterator[tuple[str, dict[str, object]]]:
        for document in documents:
            yield document.id, asdict(document)


def split_of(file: SourceFile) -> str:
    """Return the split that the nearest enclosing folder names (`train 2`, `training`, `en-dev`), or else `train`."""
    words = (word for part in reversed(file.path.parent.parts) for word in re.split("[ -]", part.lower()))
    return next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), "train")


def split_of_table(file: SourceFile) -> str:
    """Return the split that ends the file's name (`test.csv`, `roles_dev.jsonl`), or else its folder's."""
    last = re.split(r"[\W_]+", re.sub(r"-\d+-of-\d+$", "", Path(file.path.name.lower().removesuffix(".gz")).stem))[-1]
    return SPLIT_NAMES.get(last) or split_of(file)
