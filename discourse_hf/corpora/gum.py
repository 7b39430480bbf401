"""GUM's RST trees and PDTB-style relations, projected to sentences: open stand-ins for RST-DT and PDTB-t."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, takewhile
from pathlib import PurePosixPath

from .builder import CorpusBuilder, Provenance
from .download import Download
from .errors import CorpusError, unknown_name
from .files import SourceFile
from .formats.conllu_text import parse_conllu_text
from .formats.pdtb3 import parse_pdtb3
from .formats.rs3 import parse_rs3
from .projection import RULES, LabelledSpan, project, squeeze
from .rst_classes import CLASS_SETS, GUM_CLASSES
from .schema import Document
from .temporal import TEMPORAL_LABELS, temporal_spans

_COMMIT = "72ce5ac14978a324c2fd18d49484e65292cbe316"
_SPLITS = {"train": "train", "dev": "validation", "test": "test"}


@dataclass(frozen=True, kw_only=True)
class ProjectionOptions:
    projection: str = "contained"

    def __post_init__(self) -> None:
        if self.projection not in tuple(RULES):
            raise CorpusError(unknown_name("projection", self.projection, RULES))


@dataclass(frozen=True, kw_only=True)
class RstOptions(ProjectionOptions):
    classes: str = "table6"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.classes not in tuple(CLASS_SETS):
            raise CorpusError(unknown_name("class set", self.classes, CLASS_SETS))


class GumLayer(CorpusBuilder):
    """GUM's sentences and splits. A subclass gives the labelled spans of one annotation layer."""

    provenance = Provenance(
        title="GUM",
        credit="Zeldes and the Georgetown University annotators; its PDTB-style layer by Liu et al. (EMNLP 2024)",
        homepage="https://github.com/amir-zeldes/gum",
        terms="Annotations CC BY 4.0; texts under various Creative Commons licences, some non-commercial.",
        folder="gum",
        downloads=(Download("gum.zip", f"https://github.com/amir-zeldes/gum/archive/{_COMMIT}.zip"),),
    )
    task_type = "multilabel"
    layout = "the GUM repository or its zip, with splits.md, dep/ and rst/"

    def spans(self, name: str, text: str) -> Iterable[LabelledSpan]:
        """The spans of one document, in the positions of `text`, its tokens without white space."""
        raise NotImplementedError

    def wants(self, file: SourceFile) -> bool:
        return file.path.name == "splits.md" or file.path.parent.name in ("dep", "rstweb", "00")

    @cached_property
    def _root(self) -> PurePosixPath:
        lists = [file.path for file in self.files if file.path.name == "splits.md"]
        if not lists:
            raise CorpusError(f"{self.location} holds no splits.md. Expected {self.layout}.")
        return min(lists, key=lambda path: len(path.parts)).parent

    @cached_property
    def _by_path(self) -> dict[PurePosixPath, SourceFile]:
        return {file.path: file for file in self.files}

    def file(self, path: str) -> SourceFile:
        for candidate in (path, f"{path}.txt"):
            if found := self._by_path.get(self._root / candidate):
                return found
        raise CorpusError(f"{self.location} lacks {path}, though splits.md lists the document. Restore the file.")

    def read(self) -> Iterator[tuple[str, Document]]:
        split = None
        for line in self.file("splits.md").read_text().split("\n"):
            if line.startswith("## "):
                split = _SPLITS.get(line[3:].strip())
            listed = re.fullmatch(r"\s*\*\s+(\S+)\s*", line)
            if split and listed and (document := self._document(listed[1])):
                yield split, document

    def _document(self, name: str) -> Document | None:
        file = self.file(f"dep/{name}.conllu")
        parsed = parse_conllu_text(file.read_text(), str(file))
        squeezed = [squeeze("".join(tokens)) for tokens in parsed.tokens]
        text = "".join(squeezed)
        if not text.strip("_"):
            self.skip("documents whose text is masked with underscores")
            return None
        found = project(self.spans(name, text), [len(sentence) for sentence in squeezed], self.options.projection)
        return Document(
            id=name,
            headline=parsed.title,
            sentences=parsed.sentences,
            labels=[[label for label in self.labels() if label in labels] for labels in found],
            paragraph=parsed.paragraph,
            metadata={"domain": [*name.split("_"), ""][1], "outlet": ""},
        )


class GumRst(GumLayer):
    options_class = RstOptions

    def labels(self) -> Sequence[str]:
        return CLASS_SETS[self.options.classes]

    def spans(self, name: str, text: str) -> Iterator[LabelledSpan]:
        file = self.file(f"rst/rstweb/{name}.rs4")
        tree = parse_rs3(file.read_text(), str(file))
        units = [squeeze(unit) for unit in tree.units]
        _check_same_text("".join(units), text, file)
        if "" in units:
            raise CorpusError(f"{file}: segment {units.index('') + 1} has no text. Remove it.")
        starts = [0, *accumulate(map(len, units))]
        for relation, span in tree.spans:
            if relation not in GUM_CLASSES:
                raise CorpusError(f"{file}: {unknown_name('relation', relation, GUM_CLASSES)}")
            if label := GUM_CLASSES[relation]:
                yield LabelledSpan(label, starts[span.first], starts[span.last + 1], starts[span.head])


class GumTemporal(GumLayer):
    options_class = ProjectionOptions

    def labels(self) -> Sequence[str]:
        return TEMPORAL_LABELS

    def spans(self, name: str, text: str) -> Iterator[LabelledSpan]:
        raw_file, gold = (self.file(f"rst/gdtb/pdtb/{kind}/00/{name}") for kind in ("raw", "gold"))
        raw = raw_file.read_text(keep_offsets=True)
        _check_same_text(squeeze(raw), text, raw_file)
        relations = parse_pdtb3(gold.read_text(), str(gold), raw_length=len(raw))
        for relation in relations:
            if relation.rejected:
                self.skip("rejected relations")
        return temporal_spans(relations, raw)


def _check_same_text(layer: str, text: str, file: SourceFile) -> None:
    # The layers sometimes spell a letter differently, which moves no position.
    if len(layer) != len(text) or sum(map(str.__ne__, layer, text)) > len(text) / 100:
        place = sum(1 for _ in takewhile(bool, map(str.__eq__, layer, text)))
        raise CorpusError(
            f"{file} reads {layer[place : place + 30]!r} where the document's .conllu file reads "
            f"{text[place : place + 30]!r}. Take both files from the same release."
        )
