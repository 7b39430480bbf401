"""GUM's RST trees and PDTB-style relations (GDTB): open stand-ins for RST-DT and PDTB."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, takewhile
from pathlib import PurePosixPath

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import CorpusBuilder, Provenance
from ..base.download import Download
from ..base.pair_builder import PairBuilder
from ..formats.conllu_text import ConlluText, parse_conllu_text
from ..formats.pdtb3 import parse_pdtb3
from ..formats.rs3 import parse_rs3
from ..labelling.projection import LabelledSpan, ProjectionOptions, project, squeeze
from ..labelling.rst_classes import CLASS_SETS, RstOptions, tree_spans
from ..labelling.temporal import TEMPORAL_LABELS, temporal_spans
from ..schema import Document, Pair
from .pdtb import standoff_pairs

_COMMIT = "72ce5ac14978a324c2fd18d49484e65292cbe316"
_SPLITS = {"train": "train", "dev": "validation", "test": "test"}


class GumFiles(CorpusBuilder):
    """The GUM repository and its splits."""

    provenance = Provenance(
        title="GUM",
        credit="Zeldes and the Georgetown University annotators; its PDTB-style layer by Liu et al. (EMNLP 2024)",
        homepage="https://github.com/amir-zeldes/gum",
        terms="Annotations CC BY 4.0; texts under various Creative Commons licences, some non-commercial.",
        open=True,
        folder="gum",
        downloads=(Download("gum.zip", f"https://github.com/amir-zeldes/gum/archive/{_COMMIT}.zip"),),
    )
    layout = "the GUM repository or its zip, with splits.md, dep/ and rst/"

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

    def document_names(self) -> Iterator[tuple[str, str]]:
        """Each document's split and name."""
        split = None
        for line in self.file("splits.md").read_text().split("\n"):
            if line.startswith("## "):
                split = _SPLITS.get(line[3:].strip())
            elif split and (listed := re.fullmatch(r"\s*\*\s+(\S+)\s*", line)):
                yield split, listed[1]

    def conllu(self, name: str) -> ConlluText:
        file = self.file(f"dep/{name}.conllu")
        return parse_conllu_text(file.read_text(), str(file))

    def standoff_files(self, name: str) -> tuple[SourceFile, SourceFile]:
        return self.file(f"rst/gdtb/pdtb/gold/00/{name}"), self.file(f"rst/gdtb/pdtb/raw/00/{name}")


class Gdtb(GumFiles, PairBuilder):
    def relations(self) -> Iterator[tuple[str, Pair]]:
        for split, name in self.document_names():
            gold, raw = self.standoff_files(name)
            for pair in standoff_pairs(self, gold, raw, self._added_spaces(name, raw)):
                yield split, replace(pair, metadata={"domain": genre_of(name), "direction": ""})

    def _added_spaces(self, name: str, file: SourceFile) -> frozenset[int]:
        """Where tokenising put a space ("I 'm glad ."). A model should learn from text as people write it."""
        raw, written = file.read_text(keep_offsets=True), " ".join(self.conllu(name).sentences)
        if not squeeze(written).strip("_"):
            return frozenset()
        check_same_text(squeeze(raw), squeeze(written), file)
        word_ends = {0, *accumulate(len(squeeze(word)) for word in written.split())}
        before = accumulate(len(squeeze(character)) for character in raw)
        return frozenset(at for at, count in enumerate(before) if raw[at].isspace() and count not in word_ends)


class GumLayer(GumFiles):
    """GUM's sentences. A subclass gives the labelled spans of one annotation layer."""

    task_type = "multilabel"

    def spans(self, name: str, text: str) -> Iterable[LabelledSpan]:
        """The spans of one document, in the positions of `text`, its tokens without white space."""
        raise NotImplementedError

    def read(self) -> Iterator[tuple[str, Document]]:
        return ((split, document) for split, name in self.document_names() if (document := self._document(name)))

    def _document(self, name: str) -> Document | None:
        parsed = self.conllu(name)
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
            metadata={"domain": genre_of(name), "outlet": ""},
        )


class GumRst(GumLayer):
    options_class = RstOptions

    def labels(self) -> Sequence[str]:
        if self.options.classes not in CLASS_SETS:
            raise CorpusError("gum_rst has the classes table6 or table7. For GUM's own names, read it as rst.")
        return CLASS_SETS[self.options.classes]

    def spans(self, name: str, text: str) -> Iterator[LabelledSpan]:
        file = self.file(f"rst/rstweb/{name}.rs4")
        tree = parse_rs3(file.read_text(), str(file))
        check_same_text(squeeze("".join(tree.units)), text, file)
        return tree_spans(tree, str(file), self.options.classes)


class GumTemporal(GumLayer):
    options_class = ProjectionOptions

    def labels(self) -> Sequence[str]:
        return TEMPORAL_LABELS

    def spans(self, name: str, text: str) -> Iterator[LabelledSpan]:
        gold, raw_file = self.standoff_files(name)
        raw = raw_file.read_text(keep_offsets=True)
        check_same_text(squeeze(raw), text, raw_file)
        relations = parse_pdtb3(gold.read_text(), str(gold), raw_length=len(raw))
        for relation in relations:
            if relation.rejected:
                self.skip("rejected relations")
        return temporal_spans(((r.senses, (r.arg1, r.arg2)) for r in relations), raw)


def genre_of(name: str) -> str:
    return [*name.split("_"), ""][1]


def check_same_text(layer: str, text: str, file: SourceFile) -> None:
    # The layers sometimes spell a letter differently, which moves no position.
    if len(layer) != len(text) or sum(map(str.__ne__, layer, text)) > len(text) / 100:
        place = sum(1 for _ in takewhile(bool, map(str.__eq__, layer, text)))
        raise CorpusError(
            f"{file} reads {layer[place : place + 30]!r} where the document's .conllu file reads "
            f"{text[place : place + 30]!r}. Take both files from the same release."
        )
