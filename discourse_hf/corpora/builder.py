"""The base of every corpus builder."""

import dataclasses
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import datasets

from .download import Download
from .errors import CorpusError
from .files import SourceFile, list_files, sha256_of
from .schema import SPLIT_NAMES, SPLITS, Document, Pair, document_features

_SKIPPED_FILE = "skipped.json"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Provenance:
    """Where a corpus comes from. `folder` is its name under `$DISCOURSE_HF_DATA`."""

    title: str
    credit: str
    homepage: str
    terms: str
    folder: str
    downloads: tuple[Download, ...]


@dataclasses.dataclass(frozen=True, kw_only=True)
class NoOptions:
    pass


class CorpusBuilder(datasets.GeneratorBasedBuilder):
    """A `datasets` builder whose cache entry is named after its files, its options and the readers' code.

    A subclass sets the class attributes and writes `labels`, `wants` and `read`.
    """

    provenance: ClassVar[Provenance]
    schema: ClassVar[str] = "documents"
    task_type: ClassVar[str]
    options_class: ClassVar[type] = NoOptions
    layout: ClassVar[str]

    def __init__(self, name: str, location: Path, options: Any) -> None:
        self.location = location
        self.options = options
        self.files = [file for file in list_files(location) if self.wants(file)]
        self._skipped: Counter[str] = Counter()
        super().__init__(dataset_name=name, hash=self._digest())

    def labels(self) -> Sequence[str]:
        raise NotImplementedError

    def wants(self, file: SourceFile) -> bool:
        raise NotImplementedError

    def read(self) -> Iterator[tuple[str, Document | Pair]]:
        """Yield each row with the name of its split."""
        raise NotImplementedError

    def features(self) -> datasets.Features:
        return document_features(self.labels())

    def skip(self, reason: str) -> None:
        """Count something that is left out. The counts are reported on every load, cached or not."""
        self._skipped[reason] += 1

    def skipped(self) -> dict[str, int]:
        return dict(json.loads((Path(self.cache_dir) / _SKIPPED_FILE).read_text(encoding="utf-8")))

    def _digest(self) -> str:
        code = [sha256_of(path) for path in sorted(Path(__file__).parent.rglob("*.py"))]
        contents = [sha256_of(path) for path in dict.fromkeys(file.container for file in self.files)]
        names = [str(file.path) for file in self.files]
        return hashlib.sha256(repr((code, contents, names, self.options)).encode()).hexdigest()[:32]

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
        found: dict[str, tuple[str, Document | Pair]] = {}
        for split, document in self.read() if self.files else ():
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
            raise CorpusError(
                f"{self.location} holds no {self.provenance.title} {self.schema}. Expected {self.layout}."
            )
        (Path(self._output_dir) / _SKIPPED_FILE).write_text(json.dumps(self._skipped), encoding="utf-8")
        by_split = {name: [found[key][1] for key in sorted(found) if found[key][0] == name] for name in SPLITS}
        return [datasets.SplitGenerator(name, {"documents": rows}) for name, rows in by_split.items() if rows]

    def _generate_examples(self, documents: list[Document | Pair]) -> Iterator[tuple[str, dict[str, Any]]]:
        for document in documents:
            yield document.id, dataclasses.asdict(document)


def split_of(file: SourceFile) -> str:
    """The split named by the nearest enclosing folder (`train 2`, `training`, `en-dev`...), else `train`."""
    words = (word for part in reversed(file.path.parent.parts) for word in re.split("[ -]", part.lower()))
    return next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), "train")
