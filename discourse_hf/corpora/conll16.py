"""The CoNLL-2016 shared task's layout of PDTB 2."""

import json
from collections.abc import Iterator
from typing import Any

from .builder import Provenance, split_of
from .errors import CorpusError
from .files import SourceFile
from .pair_builder import PairBuilder
from .schema import Pair
from .senses import PDTB2


class Conll16(PairBuilder):
    provenance = Provenance(
        title="CoNLL-2016 shallow discourse parsing",
        credit="Prasad and colleagues, University of Pennsylvania; converted by the shared task's organisers",
        homepage="https://github.com/attapol/conll16st",
        terms="Those of the Penn Discourse Treebank 2, licensed by the Linguistic Data Consortium.",
        folder="conll16",
        downloads=(),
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
            texts = {raw.path.name: raw.read_text(keep_offsets=True, otherwise="latin-1") for raw in beside}
            for number, line in enumerate(file.read_text(otherwise="latin-1").split("\n"), 1):
                if line.strip():
                    try:
                        yield split_of(file), _pair(json.loads(line), texts)
                    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
                        raise CorpusError(f"{file}, line {number}: not a CoNLL-2016 relation ({error}).") from error


def _pair(row: dict[str, Any], texts: dict[str, str]) -> Pair:
    def argument(name: str) -> str:
        # RawText drops line breaks without leaving a space, so the raw file is better where there is one.
        if (raw := texts.get(row["DocID"])) is None:
            return " ".join(row[name]["RawText"].split())
        if not all(0 <= start <= end <= len(raw) for start, end in row[name]["CharacterSpanList"]):
            raise ValueError(f"{name} lies outside raw/{row['DocID']}")
        return " ".join(word for start, end in row[name]["CharacterSpanList"] for word in raw[start:end].split())

    return Pair(
        id=f"{row['DocID']}/{row['ID']}",
        doc_id=row["DocID"],
        arg1=argument("Arg1"),
        arg2=argument("Arg2"),
        type=row["Type"].lower(),
        connective=row["Connective"]["RawText"],
        senses=[sense.strip() for sense in row["Sense"]],
    )
