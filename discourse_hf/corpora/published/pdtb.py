"""The Penn Discourse Treebank, versions 2 and 3, and other corpora in version 3's standoff format."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import from_ldc, split_of
from ..base.pair_builder import PairBuilder
from ..formats import pdtb2
from ..formats.pdtb3 import PdtbRelation, parse_pdtb3
from ..labelling.senses import PDTB2
from ..schema import Pair

_SECTIONS = {"validation": range(0, 2), "train": range(2, 21), "test": range(21, 23)}
CREDIT = "Prasad and colleagues, University of Pennsylvania"
PDTB2_SUFFIXES = (".pdtb", ".pipe", ".csv")


def wsj_split(name: str, otherwise: str = "train") -> str | None:
    """Sections 02-20, 00-01 and 21-22 of the Wall Street Journal; None for the rest of it."""
    if not (match := re.fullmatch(r"wsj_(\d\d)\d\d", name)):
        return otherwise
    return next((split for split, sections in _SECTIONS.items() if int(match[1]) in sections), None)


def read_pdtb2(files: Sequence[SourceFile]) -> Iterator[pdtb2.Pdtb2Relation]:
    # The layouts hold the same relations, so only one of them is read.
    suffix = next((s for s in PDTB2_SUFFIXES if any(file.path.suffix == s for file in files)), None)
    for file in (file for file in files if file.path.suffix == suffix):
        text = file.read_text()
        if suffix == ".pdtb":
            yield from pdtb2.parse_pdtb(text, str(file), file.path.stem)
        else:
            yield from (pdtb2.parse_pipe if suffix == ".pipe" else pdtb2.parse_csv)(text, str(file))


def standoff_files(files: Sequence[SourceFile]) -> Iterator[tuple[SourceFile, SourceFile]]:
    """Each PDTB 3 annotation file with its raw text."""
    by_path = {file.path: file for file in files}
    for file in files:
        if file.path.parent.parent.name in ("gold", "ann"):
            raw = file.path.parents[2] / "raw" / file.path.parent.name / file.path.name
            if raw not in by_path:
                raise CorpusError(f"{file} has no text at {raw}. Put the raw file there.")
            yield file, by_path[raw]


class WsjBuilder(PairBuilder):
    def by_section(self, pairs: Iterable[Pair], otherwise: str = "train") -> Iterator[tuple[str, Pair]]:
        for pair in pairs:
            if split := wsj_split(pair.doc_id, otherwise):
                yield split, pair
            elif self.is_wanted(pair):
                self.skip("relations in sections 23 and 24, which belong to no split")


class Pdtb2(WsjBuilder):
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
    provenance = from_ldc("Penn Discourse Treebank 3", CREDIT, "LDC2019T05", "pdtb3")
    layout = "gold/SECTION/NAME (or ann/SECTION/NAME), each with its raw/SECTION/NAME"

    def wants(self, file: SourceFile) -> bool:
        return file.path.parent.parent.name in ("gold", "ann", "raw")

    def relations(self) -> Iterator[tuple[str, Pair]]:
        for gold, raw in standoff_files(self.files):
            yield from self.by_section(standoff_pairs(self, gold, raw), split_of(gold))


def standoff_pairs(
    builder: PairBuilder, gold: SourceFile, raw_file: SourceFile, left_out: frozenset[int] = frozenset()
) -> list[Pair]:
    """One document's relations, without the characters at `left_out`. Rows that differ only in their sense are one
    relation with two senses."""
    raw, name = raw_file.read_text(keep_offsets=True), gold.path.stem
    pairs: dict[str, Pair] = {}
    for relation in parse_pdtb3(gold.read_text(), str(gold), raw_length=len(raw)):
        if relation.rejected:
            builder.skip("rejected relations")
            continue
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
    """An explicit connective is taken out, even from the middle of an argument: it would give the sense away."""
    hidden = {at for span in relation.connective_spans for at in range(*span) if relation.type == "Explicit"}
    parts = ("".join(raw[at] for at in range(*span) if at not in hidden and at not in left_out) for span in spans)
    return " ".join(" ".join(parts).replace("\ufeff", "").split())
