"""Each two neighbouring sentences of GUM, with what joins them: a relation of any type, an entity, or nothing."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from datasets import Features

from ..formats.pdtb3 import PdtbRelation, parse_pdtb3
from ..labelling.projection import squeeze
from ..labelling.senses import TOP_LEVEL, sense_at
from ..schema import Pair, pair_features
from .gum import GumFiles, check_same_text, genre_of

_WITH_SENSES = ("Explicit", "Implicit", "AltLex", "AltLexC")
# The first of these types that joins the sentences gives the label, where no relation has a sense.
_WITHOUT_SENSES = {"Hypophora": "question_answer", "EntRel": "entity"}
_NONE = "none"


class GumNeighbours(GumFiles):
    """GDTB hardly annotates across paragraphs, so a pair across a break is kept only if a relation joins it."""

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
        """By sentence, the relations whose first argument ends in it and whose second starts in the next."""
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
    """The labels of two sentences, and the relations that decide them."""
    sensed = [r for r in relations if r.type in _WITH_SENSES and any(sense_at(sense, 1) for sense in r.senses)]
    if sensed:
        return list(dict.fromkeys(top for r in sensed for sense in r.senses if (top := sense_at(sense, 1)))), sensed
    for kind, label in _WITHOUT_SENSES.items():
        if found := [relation for relation in relations if relation.type == kind]:
            return [label], found
    return [_NONE], []
