"""This module reads GUM's RST trees and its PDTB-style relations (GDTB), which stand in for RST-DT and the PDTB."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, takewhile
from pathlib import PurePosixPath

import conllu
from conllu.exceptions import ParseException
from datasets import Features

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import CorpusBuilder, Provenance
from ..base.download import Download
from ..base.pair_builder import PairBuilder, StandoffOptions
from ..formats.pdtb_files import PdtbRelation, parse_pdtb3
from ..formats.rst_trees import parse_rs3
from ..labelling.projection import TEMPORAL_LABELS, LabelledSpan, ProjectionOptions, project, squeeze, temporal_spans
from ..labelling.rst_classes import CLASS_SETS, RstOptions, tree_spans
from ..labelling.senses import TOP_LEVEL, sense_at
from ..schema import Document, Pair, pair_features
from .pdtb import standoff_pairs

_COMMIT = "72ce5ac14978a324c2fd18d49484e65292cbe316"
_SPLITS = {"train": "train", "dev": "validation", "test": "test"}
_WITH_SENSES = ("Explicit", "Implicit", "AltLex", "AltLexC")
# The first of these types that joins the sentences gives the label, where no relation has a sense.
_WITHOUT_SENSES = {"Hypophora": "question_answer", "EntRel": "entity"}
_NONE = "none"


@dataclass(frozen=True)
class ConlluText:
    """The text of a CoNLL-U file: its title, and each sentence with its tokens and its paragraph number."""

    title: str
    sentences: list[str]
    tokens: list[list[str]]
    paragraph: list[int]


def parse_conllu_text(text: str, source: str) -> ConlluText:
    """Parse the sentences and paragraphs of a CoNLL-U file."""
    try:
        parsed = conllu.parse(text, fields=("id", "form"))
    except (ParseException, ValueError) as error:
        raise CorpusError(f"{source}: not valid CoNLL-U ({error})") from error
    sentences, paragraph, current = [], [], -1
    for number, sentence in enumerate(parsed, 1):
        if not sentence.metadata.get("text"):
            raise CorpusError(f"{source}, sentence {number}: the '# text = ...' line is missing. Add it.")
        current += current < 0 or any(key.startswith("newpar") for key in sentence.metadata)
        sentences.append(sentence.metadata["text"])
        paragraph.append(current)
    # Multiword tokens and empty nodes have tuples for ids, and would repeat text.
    tokens = [[token["form"] for token in sentence if isinstance(token["id"], int)] for sentence in parsed]
    return ConlluText((parsed[0].metadata.get("meta::title") or "") if parsed else "", sentences, tokens, paragraph)


class GumFiles(CorpusBuilder):
    """The base class of the builders that read the GUM repository, with its splits."""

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
        """Return the file at a path inside the repository."""
        for candidate in (path, f"{path}.txt"):
            if found := self._by_path.get(self._root / candidate):
                return found
        raise CorpusError(f"{self.location} lacks {path}, though splits.md lists the document. Restore the file.")

    def document_names(self) -> Iterator[tuple[str, str]]:
        """Yield each document's split and name."""
        split = None
        for line in self.file("splits.md").read_text().split("\n"):
            if line.startswith("## "):
                split = _SPLITS.get(line[3:].strip())
            elif split and (listed := re.fullmatch(r"\s*\*\s+(\S+)\s*", line)):
                yield split, listed[1]

    def conllu(self, name: str) -> ConlluText:
        """Return a document's sentences."""
        file = self.file(f"dep/{name}.conllu")
        return parse_conllu_text(file.read_text(), str(file))

    def standoff_files(self, name: str) -> tuple[SourceFile, SourceFile]:
        """Return the file with a document's PDTB-style relations, and the file with its raw text."""
        return self.file(f"rst/gdtb/pdtb/gold/00/{name}"), self.file(f"rst/gdtb/pdtb/raw/00/{name}")


class Gdtb(GumFiles, PairBuilder):
    """GDTB, which is GUM's layer of relations in the style of the PDTB 3.

    The arguments have the spacing of the written text, and not that of its tokens.
    """

    options_class = StandoffOptions
    options: StandoffOptions

    def relations(self) -> Iterator[tuple[str, Pair]]:
        for split, name in self.document_names():
            gold, raw = self.standoff_files(name)
            spaces = self._added_spaces(name, raw)
            for pair in standoff_pairs(self, gold, raw, text_order=self.options.text_order, left_out=spaces):
                yield split, replace(pair, metadata={"domain": genre_of(name), "direction": ""})

    def _added_spaces(self, name: str, file: SourceFile) -> frozenset[int]:
        """Return the offsets of the spaces that tokenising added, as in "I 'm glad .".

        They are removed, since a model should learn from text as people write it.
        """
        raw, written = file.read_text(keep_offsets=True), " ".join(self.conllu(name).sentences)
        if not squeeze(written).strip("_"):
            return frozenset()
        check_same_text(squeeze(raw), squeeze(written), file)
        word_ends = {0, *accumulate(len(squeeze(word)) for word in written.split())}
        before = accumulate(len(squeeze(character)) for character in raw)
        return frozenset(at for at, count in enumerate(before) if raw[at].isspace() and count not in word_ends)


class GumLayer(GumFiles):
    """The base class of the builders that project one of GUM's layers of labelled spans onto its sentences."""

    task_type = "multilabel"
    options: ProjectionOptions

    def spans(self, name: str, text: str) -> Iterable[LabelledSpan]:
        """Return a document's labelled spans. Their positions refer to `text`, which has no white space."""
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
    """GUM's RST relations as labels of sentences, which are an open stand-in for `rst_dt`.

    GUM's relation names are mapped to the classes of the multitask paper. `same-unit` and the `organization` relations
    give no label. The Reddit documents, whose text is masked, and the out-of-domain GENTLE documents are not used.
    """

    options_class = RstOptions
    options: RstOptions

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
    """GUM's temporal relations as labels of sentences, which are an open stand-in for `pdtb_temporal`.

    There is a label for each level of a temporal sense: `temporal`, `asynchronous`, `precedence`, `synchrony` and
    `succession`.
    """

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
    """Return the genre in a document's name, such as `news` in `GUM_news_iodine`."""
    return [*name.split("_"), ""][1]


def check_same_text(layer: str, text: str, file: SourceFile) -> None:
    """Refuse an annotation layer whose text is not the document's."""
    # The layers sometimes spell a letter differently, which moves no position.
    if len(layer) != len(text) or sum(map(str.__ne__, layer, text)) > len(text) / 100:
        place = sum(1 for _ in takewhile(bool, map(str.__eq__, layer, text)))
        raise CorpusError(
            f"{file} reads {layer[place : place + 30]!r} where the document's .conllu file reads "
            f"{text[place : place + 30]!r}. Take both files from the same release."
        )


class GumNeighbours(GumFiles):
    """Pairs of neighbouring sentences in GUM, labelled with what joins them.

    Explicit, implicit and AltLex relations give their top-level senses. Without one, the label is `question_answer` for
    a Hypophora, `entity` for an EntRel, and otherwise `none`. GDTB hardly annotates across paragraphs, so a pair across
    a paragraph break is kept only if a relation joins it.
    """

    schema = "pairs"
    task_type = "relation"

    def labels(self) -> Sequence[str]:
        return (*TOP_LEVEL, *_WITHOUT_SENSES.values(), _NONE)

    def features(self) -> Features:
        return pair_features(self.labels())

    def read(self) -> Iterator[tuple[str, Pair]]:
        return ((split, pair) for split, name in self.document_names() for pair in self._pairs(name))

    def _pairs(self, name: str) -> Iterator[Pair]:
        parsed = self.conllu(name)
        squeezed = [squeeze("".join(tokens)) for tokens in parsed.tokens]
        if not "".join(squeezed).strip("_"):
            self.skip("documents whose text is masked with underscores")
            return
        joining = self._joining(name, squeezed)
        for at in range(len(squeezed) - 1):
            if at not in joining and parsed.paragraph[at] != parsed.paragraph[at + 1]:
                self.skip("neighbours in two paragraphs that no relation joins")
                continue
            labels, deciding = _labels(joining.get(at, []))
            yield Pair(
                id=f"{name}/{at + 1:04}",
                doc_id=name,
                arg1=parsed.sentences[at],
                arg2=parsed.sentences[at + 1],
                type=deciding[0].type.lower() if deciding else "norel",
                connective=next((relation.connective for relation in deciding if relation.type == "Implicit"), ""),
                senses=list(dict.fromkeys(sense for r in deciding for sense in r.senses if sense_at(sense, 1))),
                labels=labels,
                metadata={"domain": genre_of(name), "direction": ""},
            )

    def _joining(self, name: str, sentences: list[str]) -> dict[int, list[PdtbRelation]]:
        """Return, for each sentence, the relations whose Arg1 ends in it and whose Arg2 starts in the next one."""
        gold, raw_file = self.standoff_files(name)
        raw = raw_file.read_text(keep_offsets=True)
        check_same_text(squeeze(raw), "".join(sentences), raw_file)
        before = [0, *accumulate(len(squeeze(character)) for character in raw)]
        ends, joining = list(accumulate(map(len, sentences))), defaultdict(list)
        for relation in parse_pdtb3(gold.read_text(), str(gold), raw_length=len(raw)):
            if relation.rejected:
                self.skip("rejected relations")
            elif relation.arg1 and relation.arg2:
                first = bisect_right(ends, before[relation.arg1[-1][1]] - 1)
                if bisect_right(ends, before[relation.arg2[0][0]]) == first + 1:
                    joining[first].append(relation)
        return joining


def _labels(relations: list[PdtbRelation]) -> tuple[list[str], list[PdtbRelation]]:
    """Return the labels of a pair of sentences, and the relations that give those labels."""
    sensed = [r for r in relations if r.type in _WITH_SENSES and any(sense_at(sense, 1) for sense in r.senses)]
    if sensed:
        return list(dict.fromkeys(top for r in sensed for sense in r.senses if (top := sense_at(sense, 1)))), sensed
    for kind, label in _WITHOUT_SENSES.items():
        if found := [relation for relation in relations if relation.type == kind]:
            return [label], found
    return [_NONE], []
