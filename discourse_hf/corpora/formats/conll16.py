"""`relations.json` of the CoNLL-2016 shared task, which is JSON Lines."""

import json
from collections.abc import Iterator
from typing import Any

from ...reading.errors import CorpusError
from .pdtb2 import Pdtb2Relation


def parse_conll16(text: str, source: str) -> Iterator[Pdtb2Relation]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place = f"{source}, line {number}"
            try:
                relation = _relation(json.loads(line), place)
            except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
                raise CorpusError(f"{place}: not a CoNLL-2016 relation ({error}). Restore the file.") from error
            yield relation


def _relation(row: dict[str, Any], place: str) -> Pdtb2Relation:
    arguments = row["Arg1"], row["Arg2"]
    return Pdtb2Relation(
        document=row["DocID"].strip(),
        type=row["Type"].strip(),
        connective=row["Connective"]["RawText"].strip(),
        senses=[sense.strip() for sense in row["Sense"]],
        arg1=arguments[0]["RawText"].strip(),
        arg2=arguments[1]["RawText"].strip(),
        spans=[sorted((int(start), int(end)) for start, end in arg["CharacterSpanList"]) for arg in arguments],
        place=place,
        id=str(row["ID"]),
    )
