"""This module reads the `.rels` files of the DISRPT shared tasks as a corpus."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from datasets import Features, Value

from ...reading.errors import CorpusError
from ...reading.rels_files import BLANK, read_rels
from ...reading.sources import SourceFile
from ..base.builder import Provenance
from ..base.pair_builder import OpenPairBuilder, PairOptions
from ..schema import Pair, PairInSentences

_SPLITS = {"_dev": "validation", "_test": "test"}


@dataclass(frozen=True, kw_only=True)
class DisrptOptions(PairOptions):
    """The options of `disrpt`.

    Attributes:
        shared_task: Whether to read the files as the shared task scores them: every row, of whatever type, with its
            `label` as it is written.
    """

    shared_task: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shared_task and (self.level != 1 or self.against_rest or self.types not in (PairOptions.types, "all")):
            raise CorpusError("shared_task takes every row as it is. Leave out types, level and against_rest.")

    @property
    def wanted_types(self) -> list[str]:
        return ["all"] if self.shared_task else super().wanted_types


class Disrpt(OpenPairBuilder):
    """Any one corpus of the DISRPT shared tasks, in any language.

    A row also has `arg1_sentence` and `arg2_sentence`, and its `metadata` has the relation's `direction`. A corpus with
    `.pdtb.` in its name gets the PDTB's classes, however many senses of its own it adds.
    """

    options_class = DisrptOptions
    options: DisrptOptions
    provenance = Provenance(
        title="DISRPT",
        credit="The authors of each corpus; converted by the DISRPT organisers",
        homepage="https://github.com/disrpt",
        terms="Those of each corpus.",
        folder="disrpt",
    )
    layout = "one corpus's NAME_train.rels, NAME_dev.rels and NAME_test.rels"

    def wants(self, file: SourceFile) -> bool:
        return file.suffix == ".rels"

    def features(self) -> Features:
        return Features(**super().features(), arg1_sentence=Value("string"), arg2_sentence=Value("string"))

    def is_named_pdtb(self) -> bool:
        return any(".pdtb." in file.path.name for file in self.files)

    def class_of(self, sense: str) -> str | None:
        return sense if self.options.shared_task else super().class_of(sense)

    def classes(self) -> Sequence[str]:
        return sorted(set(self._senses)) if self.options.shared_task else super().classes()

    def parse(self) -> Iterator[tuple[str, Pair]]:
        names = sorted({re.sub(r"_(train|dev|test)$", "", file.path.stem) for file in self.files})
        if len(names) > 1:
            raise CorpusError(
                f"{self.location} holds both {names[0]} and {names[1]}. Give one corpus's folder or file. To "
                "train one head on several corpora, list their folders under data_dir."
            )
        for file in self.files:
            split = next((name for ending, name in _SPLITS.items() if file.path.stem.endswith(ending)), "train")
            yield from ((split, pair) for pair in _pairs(file, shared_task=self.options.shared_task))


def _pairs(file: SourceFile, *, shared_task: bool) -> Iterator[Pair]:
    """Yield a file's relations. Outside the shared task, rows that differ only in their sense are one relation."""
    pairs: dict[object, Pair] = {}
    for row in read_rels(file):
        cells = row.cells
        # The full PDTB sense survives only in orig_label.
        written = cells.get("orig_label", row.label) if ".pdtb." in file.path.name else row.label
        senses = [row.label] if shared_task else [part.strip() for part in written.split(";")]
        pair = PairInSentences(
            id=row.id,
            doc_id=cells["doc"],
            arg1=row.units[0],
            arg2=row.units[1],
            arg1_sentence=row.sentences[0],
            arg2_sentence=row.sentences[1],
            type=cells.get("rel_type", "").lower().replace("none", "").strip(BLANK),
            senses=[sense for sense in senses if sense not in ("", BLANK)],
            metadata={"domain": "", "direction": row.direction},
        )
        place = (pair.doc_id, pair.type, cells.get("unit1_toks", pair.id), cells.get("unit2_toks"))
        key = pair.id if shared_task else place
        first = pairs.setdefault(key, pair)
        pairs[key] = replace(first, senses=list(dict.fromkeys(first.senses + pair.senses)))
    return iter(pairs.values())
