"""The Penn Discourse Treebank, versions 2 and 3, and other corpora in version 3's standoff format."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from .builder import Provenance, split_of
from .errors import CorpusError
from .files import SourceFile
from .formats import pdtb2
from .formats.pdtb3 import PdtbRelation, parse_pdtb3
from .pair_builder import PairBuilder
from .schema import Pair
from .senses import PDTB2

_SECTIONS = {"validation": range(0, 2), "train": range(2, 21), "test": range(21, 23)}


def _licensed(version: int, catalogue: str) -> Provenance:
    return Provenance(
        title=f"Penn Discourse Treebank {version}",
        credit="Prasad and colleagues, University of Pennsylvania",
        homepage=f"https://catalog.ldc.upenn.edu/{catalogue}",
        terms=f"Licensed by the Linguistic Data Consortium ({catalogue}); not to be shared.",
        folder=f"pdtb{version}",
        downloads=(),
    )


class WsjBuilder(PairBuilder):
    def by_section(self, pairs: Iterable[Pair], otherwise: str = "train") -> Iterator[tuple[str, Pair]]:
        """Sections 02-20, 00-01 and 21-22 of the Wall Street Journal; other documents go to `otherwise`."""
        for pair in pairs:
            if not (match := re.fullmatch(r"wsj_(\d\d)\d\d", pair.doc_id)):
                yield otherwise, pair
            elif split := next((name for name, sections in _SECTIONS.items() if int(match[1]) in sections), None):
                yield split, pair
            elif self.is_wanted(pair):
                self.skip("relations in sections 23 and 24, which belong to no split")


class Pdtb2(WsjBuilder):
    provenance = _licensed(2, "LDC2008T05")
    hierarchy = PDTB2
    layout = "wsj_NNNN.pdtb or wsj_NNNN.pipe files, or pdtb2.csv"

    def wants(self, file: SourceFile) -> bool:
        return file.path.suffix in (".pdtb", ".pipe", ".csv")

    def relations(self) -> Iterator[tuple[str, Pair]]:
        # The layouts hold the same relations, so only one of them is read.
        suffix = next(s for s in (".pdtb", ".pipe", ".csv") if any(file.path.suffix == s for file in self.files))
        for file in self.files:
            if file.path.suffix == suffix:
                yield from self.by_section(self._pairs(file))

    def _pairs(self, file: SourceFile) -> Iterator[Pair]:
        text, source = file.read_text(otherwise="latin-1"), str(file)
        parsers = {
            ".pdtb": lambda: pdtb2.parse_pdtb(text, source, file.path.stem),
            ".pipe": lambda: pdtb2.parse_pipe(text, source),
            ".csv": lambda: pdtb2.parse_csv(text, source),
        }
        counts: Counter[str] = Counter()
        for relation in parsers[file.path.suffix]():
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
    provenance = _licensed(3, "LDC2019T05")
    layout = "gold/SECTION/NAME (or ann/SECTION/NAME), each with its raw/SECTION/NAME"

    def wants(self, file: SourceFile) -> bool:
        return file.path.parent.parent.name in ("gold", "ann", "raw")

    def relations(self) -> Iterator[tuple[str, Pair]]:
        by_path = {file.path: file for file in self.files}
        for file in self.files:
            if file.path.parent.parent.name != "raw":
                raw = file.path.parents[2] / "raw" / file.path.parent.name / file.path.name
                if raw not in by_path:
                    raise CorpusError(f"{file} has no text at {raw}. Expected {self.layout}.")
                yield from self.by_section(standoff_pairs(self, file, by_path[raw]), split_of(file))


def standoff_pairs(builder: PairBuilder, gold: SourceFile, raw_file: SourceFile) -> list[Pair]:
    """One document's relations. Rows that differ only in their sense are one relation with two senses."""
    raw, name = raw_file.read_text(keep_offsets=True, otherwise="latin-1"), gold.path.stem
    pairs: dict[str, Pair] = {}
    for relation in parse_pdtb3(gold.read_text(otherwise="latin-1"), str(gold), raw_length=len(raw)):
        if relation.rejected:
            builder.skip("rejected relations")
            continue
        pair = Pair(
            id=f"{name}/{relation.line:04}",
            doc_id=name,
            arg1=_text(raw, relation.arg1, relation),
            arg2=_text(raw, relation.arg2, relation),
            type=relation.type.lower(),
            connective=relation.connective or " ".join(raw[start:end] for start, end in relation.connective_spans),
            senses=relation.senses,
        )
        key = repr((relation.type, relation.arg1, relation.arg2, relation.connective_spans))
        first = pairs.setdefault(key, pair)
        pairs[key] = replace(first, senses=list(dict.fromkeys(first.senses + pair.senses)))
    return list(pairs.values())


def _text(raw: str, spans: list[tuple[int, int]], relation: PdtbRelation) -> str:
    """An explicit connective is taken out, even from the middle of an argument: it would give the sense away."""
    hidden = relation.connective_spans if relation.type == "Explicit" else []
    parts = ("".join(raw[at] for at in range(*span) if not any(a <= at < b for a, b in hidden)) for span in spans)
    return " ".join(" ".join(parts).replace("\ufeff", "").split())
