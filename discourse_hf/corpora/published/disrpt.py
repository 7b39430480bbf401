"""The DISRPT shared tasks' `.rels` files, in any language."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import Provenance
from ..base.pair_builder import OpenPairBuilder, PairOptions
from ..schema import Pair

_NEEDED = ("doc", "unit1_txt", "unit2_txt", "label")
_SPLITS = {"_dev": "validation", "_test": "test"}


@dataclass(frozen=True, kw_only=True)
class DisrptOptions(PairOptions):
    """`shared_task` gives every row, of whatever type, with its `label` column as it is written."""

    shared_task: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shared_task and (self.level != 1 or self.against_rest or self.types not in (PairOptions.types, "all")):
            raise CorpusError("shared_task takes every row as it is. Leave out types, level and against_rest.")

    @property
    def wanted_types(self) -> list[str]:
        return ["all"] if self.shared_task else super().wanted_types


class Disrpt(OpenPairBuilder):
    options_class = DisrptOptions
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
                f"{self.location} holds both {names[0]} and {names[1]}. Give one corpus's folder or file."
            )
        for file in self.files:
            split = next((name for ending, name in _SPLITS.items() if file.path.stem.endswith(ending)), "train")
            yield from ((split, pair) for pair in _pairs(file, shared_task=self.options.shared_task))


def rels_rows(file: SourceFile) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's id, and its cells by column. There is no quoting, and the columns differ from year to year."""
    header, *lines = (line.split("\t") for line in file.read_text().split("\n"))
    if missing := [name for name in _NEEDED if name not in header]:
        raise CorpusError(f"{file}, line 1: the column {missing[0]} is missing. Use the file as it was published.")
    for number, cells in enumerate(lines, 2):
        if not "".join(cells).strip():
            continue
        if len(cells) != len(header):
            raise CorpusError(f"{file}, line {number}: {len(cells)} cells under {len(header)} columns.")
        yield f"{file.path.stem}/{number:06}", dict(zip(header, cells, strict=True))


def _pairs(file: SourceFile, *, shared_task: bool) -> Iterator[Pair]:
    """Outside the shared task, rows that differ only in their sense are one relation."""
    pairs: dict[object, Pair] = {}
    for identifier, row in rels_rows(file):
        # The full PDTB sense survives only in orig_label.
        sense = row.get("orig_label", row["label"]) if ".pdtb." in file.path.name else row["label"]
        pair = Pair(
            id=identifier,
            doc_id=row["doc"],
            arg1=" ".join((row.get("u1_raw") or row["unit1_txt"]).replace("<*>", " ").split()),
            arg2=" ".join((row.get("u2_raw") or row["unit2_txt"]).replace("<*>", " ").split()),
            type=row.get("rel_type", "").lower().replace("none", "").strip("_"),
            senses=[row["label"]] if shared_task else [part.strip() for part in sense.split(";")],
            metadata={"domain": "", "direction": row.get("dir", "")},
        )
        place = (pair.doc_id, pair.type, row.get("unit1_toks", pair.id), row.get("unit2_toks"))
        key = pair.id if shared_task else place
        first = pairs.setdefault(key, pair)
        pairs[key] = replace(first, senses=list(dict.fromkeys(first.senses + pair.senses)))
    return iter(pairs.values())
