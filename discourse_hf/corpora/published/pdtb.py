"""This module reads the Penn Discourse Treebank 2 and 3 as pairs, and their temporal relations as sentence labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import CorpusBuilder, Provenance, from_ldc, split_of
from ..base.pair_builder import PairBuilder, StandoffOptions
from ..base.sentences import split_text
from ..formats import pdtb_files
from ..formats.pdtb_files import Pdtb2Relation, PdtbRelation, check_spans, parse_conll16, parse_pdtb3
from ..labelling.projection import TEMPORAL_LABELS, ProjectionOptions, Relation, project, squeeze, temporal_spans
from ..labelling.senses import PDTB2
from ..labelling.text_order import in_text_order
from ..schema import Document, Pair

_SECTIONS = {"validation": range(0, 2), "train": range(2, 21), "test": range(21, 23)}
CREDIT = "Prasad and colleagues, University of Pennsylvania"
PDTB2_SUFFIXES = (".pdtb", ".pipe", ".csv")
_ANNOTATION_LAYERS = ("gold", "ann")
_HEADER = re.compile(r"\A\s*\.START")


def wsj_split(name: str, otherwise: str = "train") -> str | None:
    """Return the split of a Wall Street Journal file (sections 02-20, 00-01 and 21-22), or None if it has none."""
    if not (match := re.fullmatch(r"wsj_(\d\d)\d\d", name)):
        return otherwise
    return next((split for split, sections in _SECTIONS.items() if int(match[1]) in sections), None)


def blank_header(raw: str) -> str:
    """Replace the `.START` that opens a raw file by spaces. It is not cut, since the offsets count it."""
    return _HEADER.sub(lambda header: " " * len(header[0]), raw)


def read_pdtb2(files: Sequence[SourceFile]) -> Iterator[pdtb_files.Pdtb2Relation]:
    """Yield the relations of the PDTB 2, from the first of its layouts that the files have."""
    # The layouts hold the same relations, so only one of them is read.
    suffix = next((s for s in PDTB2_SUFFIXES if any(file.path.suffix == s for file in files)), None)
    for file in (file for file in files if file.path.suffix == suffix):
        text = file.read_text()
        if suffix == ".pdtb":
            yield from pdtb_files.parse_pdtb(text, str(file), file.path.stem)
        else:
            yield from (pdtb_files.parse_pipe if suffix == ".pipe" else pdtb_files.parse_csv)(text, str(file))


def standoff_files(files: Sequence[SourceFile]) -> Iterator[tuple[SourceFile, SourceFile]]:
    """Yield each PDTB 3 annotation file with its raw text. The case of the two folders' names does not matter."""

    def place(file: SourceFile) -> tuple[object, ...]:
        return file.path.parents[2], file.path.parent.name, file.path.name.strip()

    raw_files = {place(file): file for file in files if _layer(file) == "raw"}
    for file in files:
        if _layer(file) in _ANNOTATION_LAYERS:
            if place(file) not in raw_files:
                raw = file.path.parents[2] / "raw" / file.path.parent.name / file.path.name
                raise CorpusError(f"{file} has no text at {raw}. Put the raw file there.")
            yield file, raw_files[place(file)]


def _layer(file: SourceFile) -> str:
    """Return the name of the folder above the file's section, such as `gold` or `raw`."""
    return file.path.parent.parent.name.lower()


class WsjBuilder(PairBuilder):
    """The base class of the builders whose splits are sections of the Wall Street Journal."""

    def by_section(self, pairs: Iterable[Pair], otherwise: str = "train") -> Iterator[tuple[str, Pair]]:
        """Yield each pair with its section's split. A document from elsewhere gets the split `otherwise`."""
        for pair in pairs:
            if split := wsj_split(pair.doc_id, otherwise):
                yield split, pair
            elif self.is_wanted(pair):
                self.skip("relations in sections 23 and 24, which belong to no split")


class Pdtb2(WsjBuilder):
    """The Penn Discourse Treebank 2.

    Sections 02-20 are for training, 00-01 for validation, and 21-22 for testing.
    """

    provenance = from_ldc("Penn Discourse Treebank 2", CREDIT, "LDC2008T05", "pdtb2")
    hierarchy = PDTB2
    layout = "wsj_NNNN.pdtb or wsj_NNNN.pipe files, or pdtb2.csv"

    def wants(self, file: SourceFile) -> bool:
        return file.path.suffix in PDTB2_SUFFIXES

    def relations(self) -> Iterator[tuple[str, Pair]]:
        return self.by_section(self._pairs())

    def _pairs(self) -> Iterator[Pair]:
        counts: Counter[str] = Counter()
        for relation in read_pdtb2(self.files):
            counts[relation.document] += 1
            yield Pair(
                id=f"{relation.document}/{counts[relation.document]:04}",
                doc_id=relation.document,
                arg1=" ".join(relation.arg1.split()),
                arg2=" ".join(relation.arg2.split()),
                type=relation.type.lower(),
                connective=relation.connective,
                senses=relation.senses,
            )


class Pdtb3(WsjBuilder):
    """The Penn Discourse Treebank 3, or any corpus in its standoff format.

    The sections give the splits, as for `pdtb2`. In another corpus, the names of the folders give them.
    """

    provenance = from_ldc("Penn Discourse Treebank 3", CREDIT, "LDC2019T05", "pdtb3")
    options_class = StandoffOptions
    options: StandoffOptions
    layout = "gold/SECTION/NAME (or ann/SECTION/NAME), each with its raw/SECTION/NAME"

    def wants(self, file: SourceFile) -> bool:
        return _layer(file) in (*_ANNOTATION_LAYERS, "raw")

    def relations(self) -> Iterator[tuple[str, Pair]]:
        for gold, raw in standoff_files(self.files):
            pairs = standoff_pairs(self, gold, raw, text_order=self.options.text_order)
            yield from self.by_section(pairs, split_of(gold))


def standoff_pairs(
    builder: PairBuilder,
    gold: SourceFile,
    raw_file: SourceFile,
    *,
    text_order: bool,
    left_out: frozenset[int] = frozenset(),
) -> list[Pair]:
    """Return one document's relations, without the characters at `left_out`.

    Rows that differ only in their sense are one relation with two senses.
    """
    raw, name = raw_file.read_text(keep_offsets=True), gold.path.stem
    pairs: dict[str, Pair] = {}
    for relation in parse_pdtb3(gold.read_text(), str(gold), raw_length=len(raw)):
        if relation.rejected:
            builder.skip("rejected relations")
            continue
        if relation.overruns:
            builder.note(f"{gold}, line {relation.line}: a span runs past the end of the text, and ends with it now")
        if text_order:
            relation = in_text_order(relation, raw)
        pair = Pair(
            id=f"{name}/{relation.line:04}",
            doc_id=name,
            arg1=_text(raw, relation.arg1, relation, left_out),
            arg2=_text(raw, relation.arg2, relation, left_out),
            type=relation.type.lower(),
            connective=relation.connective or " ".join(raw[start:end] for start, end in relation.connective_spans),
            senses=relation.senses,
        )
        key = repr((relation.type, relation.arg1, relation.arg2, relation.connective_spans))
        first = pairs.setdefault(key, pair)
        pairs[key] = replace(first, senses=list(dict.fromkeys(first.senses + pair.senses)))
    return list(pairs.values())


def _text(raw: str, spans: list[tuple[int, int]], relation: PdtbRelation, left_out: frozenset[int]) -> str:
    """Return an argument's text. An explicit connective is taken out, since it would give the sense away."""
    hidden = {at for span in relation.connective_spans for at in range(*span) if relation.type == "Explicit"}
    parts = ("".join(raw[at] for at in range(*span) if at not in hidden and at not in left_out) for span in spans)
    return " ".join(" ".join(parts).replace("\ufeff", "").split())


class Conll16(PairBuilder):
    """The Penn Discourse Treebank 2 in the layout of the CoNLL-2016 shared task."""

    provenance = Provenance(
        title="CoNLL-2016 shallow discourse parsing",
        credit="Prasad and colleagues, University of Pennsylvania; converted by the shared task's organisers",
        homepage="https://github.com/attapol/conll16st",
        terms="Those of the Penn Discourse Treebank 2, licensed by the Linguistic Data Consortium.",
        folder="conll16",
        licensed=True,
    )
    hierarchy = PDTB2
    layout = "a folder for each split, with relations.json and raw/"

    def wants(self, file: SourceFile) -> bool:
        return file.path.name == "relations.json" or file.path.parent.name == "raw"

    def relations(self) -> Iterator[tuple[str, Pair]]:
        for file in self.files:
            if file.path.name != "relations.json":
                continue
            beside = (other for other in self.files if other.path.parent == file.path.parent / "raw")
            texts = {raw.path.name: raw.read_text(keep_offsets=True) for raw in beside}
            for relation in parse_conll16(file.read_text(), str(file)):
                yield split_of(file), _pair(relation, texts.get(relation.document))


def _pair(relation: Pdtb2Relation, raw: str | None) -> Pair:
    arguments = [relation.arg1, relation.arg2]
    # The stored text drops line breaks without leaving a space, so the raw file is better where there is one.
    if raw is not None:
        check_spans(relation, raw)
        arguments = [" ".join(raw[start:end] for start, end in spans) for spans in relation.spans]
    return Pair(
        id=f"{relation.document}/{relation.id}",
        doc_id=relation.document,
        arg1=" ".join(arguments[0].split()),
        arg2=" ".join(arguments[1].split()),
        type=relation.type.lower(),
        connective=relation.connective,
        senses=relation.senses,
    )


class PdtbTemporal(CorpusBuilder):
    """The temporal relations of the PDTB 2 or 3 as labels of sentences, which are the paper's PDTB-t.

    It has the labels of `gum_temporal`. Sections 00-01 are for validation, and 21-22 for testing.
    """

    provenance = replace(
        from_ldc("Penn Discourse Treebank", CREDIT, "LDC2008T05", "pdtb_temporal"),
        terms="Licensed by the Linguistic Data Consortium (LDC2008T05 or LDC2019T05); not to be shared.",
    )
    task_type = "multilabel"
    options_class = ProjectionOptions
    options: ProjectionOptions
    layout = "PDTB 2 (.pdtb, .pipe, pdtb2.csv or relations.json) or PDTB 3 (gold/), with the raw texts in raw/"

    def labels(self) -> Sequence[str]:
        return TEMPORAL_LABELS

    def wants(self, file: SourceFile) -> bool:
        is_standoff = _is_raw(file) or _layer(file) in _ANNOTATION_LAYERS
        return is_standoff or file.path.suffix in PDTB2_SUFFIXES or file.path.name == "relations.json"

    def read(self) -> Iterator[tuple[str, Document]]:
        standoff = list(standoff_files([file for file in self.files if file.path.suffix not in PDTB2_SUFFIXES]))
        for raw_file, raw, relations in self._version_3(standoff) if standoff else self._version_2():
            name = raw_file.path.stem
            text = blank_header(raw).replace("\u200b", " ")
            split = split_text(text)
            lengths = [len(squeeze(sentence)) for sentence in split.sentences]
            found = project(temporal_spans(relations, text), lengths, self.options.projection)
            labels = [[label for label in TEMPORAL_LABELS if label in labels] for labels in found]
            document = Document(id=name, headline="", labels=list(labels), **vars(split))
            yield wsj_split(name, split_of(raw_file)) or "train", document

    def _version_3(
        self, files: list[tuple[SourceFile, SourceFile]]
    ) -> Iterator[tuple[SourceFile, str, list[Relation]]]:
        for gold, raw_file in files:
            raw = raw_file.read_text(keep_offsets=True)
            relations = parse_pdtb3(gold.read_text(), str(gold), raw_length=len(raw))
            self.skip("rejected relations", sum(relation.rejected for relation in relations))
            yield raw_file, raw, [(relation.senses, (relation.arg1, relation.arg2)) for relation in relations]

    def _version_2(self) -> Iterator[tuple[SourceFile, str, list[Relation]]]:
        by_document: dict[str, list[Pdtb2Relation]] = defaultdict(list)
        shared_task = (
            relation
            for file in self.files
            if file.path.name == "relations.json"
            for relation in parse_conll16(file.read_text(), str(file))
        )
        for relation in list(read_pdtb2(self.files)) or shared_task:
            by_document[relation.document].append(relation)
        raw_files = {file.path.stem: file for file in self.files if _is_raw(file)}
        for name, relations in by_document.items():
            if name not in raw_files:
                raise CorpusError(f"{relations[0].place}: the raw text of {name} is missing. Add it as raw/{name}.")
            raw = raw_files[name].read_text(keep_offsets=True)
            for relation in relations:
                check_spans(relation, raw)
            yield raw_files[name], raw, [(relation.senses, relation.spans) for relation in relations]


def _is_raw(file: SourceFile) -> bool:
    return "raw" in map(str.lower, file.path.parts[:-1])
