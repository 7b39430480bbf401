"""The DISRPT shared tasks' `.rels` files, in any language."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ..base.builder import Provenance
from ..base.pair_builder import OpenPairBuilder
from ..schema import Pair

_NEEDED = ("doc", "unit1_txt", "unit2_txt", "label")
_SPLITS = {"_dev": "validation", "_test": "test"}


class Disrpt(OpenPairBuilder):
    provenance = Provenance(
        title="DISRPT",
        credit="The authors of each corpus; converted by the DISRPT organisers",
        homepage="https://github.com/disrpt",
        terms="Those of each corpus.",
        folder="disrpt",
    )
    layout = "one corpus's NAME_train.rels, NAME_dev.rels and NAME_test.rels"

    def wants(self, file: SourceFile) -> bool:
        return file.path.suffix == ".rels"

    def is_named_pdtb(self) -> bool:
        return any(".pdtb." in file.path.name for file in self.files)

    def parse(self) -> Iterator[tuple[str, Pair]]:
        names = sorted({re.sub(r"_(train|dev|test)$", "", file.path.stem) for file in self.files})
        if len(names) > 1:
            raise CorpusError(
                f"{self.location} holds both {names[0]} and {names[1]}. Give one corpus's folder or file."
            )
        for file in self.files:
            split = next((name for ending, name in _SPLITS.items() if file.path.stem.endswith(ending)), "train")
            yield from ((split, pair) for pair in _pairs(file))


def _pairs(file: SourceFile) -> Iterator[Pair]:
    # There is no quoting, and the columns differ from year to year.
    header, *lines = (line.split("\t") for line in file.read_text().split("\n"))
    if missing := [name for name in _NEEDED if name not in header]:
        raise CorpusError(f"{file}, line 1: the column {missing[0]} is missing. Use the file as it was published.")
    pairs: dict[tuple[str | None, ...], Pair] = {}
    for number, cells in enumerate(lines, 2):
        if not "".join(cells).strip():
            continue
        if len(cells) != len(header):
            raise CorpusError(f"{file}, line {number}: {len(cells)} cells under {len(header)} columns.")
        row = dict(zip(header, cells, strict=True))
        # The full PDTB sense survives only in orig_label.
        sense = row.get("orig_label", row["label"]) if ".pdtb." in file.path.name else row["label"]
        pair = Pair(
            id=f"{file.path.stem}/{number:06}",
            doc_id=row["doc"],
            arg1=" ".join((row.get("u1_raw") or row["unit1_txt"]).replace("<*>", " ").split()),
            arg2=" ".join((row.get("u2_raw") or row["unit2_txt"]).replace("<*>", " ").split()),
            type=row.get("rel_type", "").lower().replace("none", "").strip("_"),
            senses=[part.strip() for part in sense.split(";")],
            metadata={"domain": "", "direction": row.get("dir", "")},
        )
        key = (pair.doc_id, pair.type, row.get("unit1_toks", pair.id), row.get("unit2_toks"))
        first = pairs.setdefault(key, pair)
        pairs[key] = replace(first, senses=list(dict.fromkeys(first.senses + pair.senses)))
    return iter(pairs.values())
