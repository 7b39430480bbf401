"""The CoNLL-2016 shared task's layout of PDTB 2."""

from collections.abc import Iterator

from ...reading.sources import SourceFile
from ..base.builder import Provenance, split_of
from ..base.pair_builder import PairBuilder
from ..formats.conll16 import parse_conll16
from ..formats.pdtb2 import Pdtb2Relation, check_spans
from ..labelling.senses import PDTB2
from ..schema import Pair


class Conll16(PairBuilder):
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
