"""The user's own relations, as a table with a row for each pair."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .builder import Provenance
from .errors import CorpusError
from .files import SourceFile
from .formats.tables import TABLE_FORMATS
from .pair_builder import OpenPairBuilder, PairOptions
from .schema import Pair, split_named
from .senses import snake_case
from .tables import table_rows


@dataclass(frozen=True, kw_only=True)
class PairTableOptions(PairOptions):
    arg1_column: str = "arg1"
    arg2_column: str = "arg2"
    label_column: str = "label"


class PairTable(OpenPairBuilder):
    provenance = Provenance(
        title="Own table of pairs",
        credit="See the table's source",
        homepage="",
        terms="Those of the table's source.",
        folder="pair_table",
        downloads=(),
    )
    options_class = PairTableOptions
    layout = "a CSV, TSV, xlsx, JSON Lines or Parquet table with the columns arg1, arg2 and label"

    def wants(self, file: SourceFile) -> bool:
        return file.path.suffix.lower() in TABLE_FORMATS

    def parse(self) -> Iterator[tuple[str, Pair]]:
        options, places = self.options, dict[str, str]()
        columns = [snake_case(name) for name in (options.arg1_column, options.arg2_column, options.label_column)]
        for file in self.files:
            for number, (place, row) in enumerate(table_rows(file, columns), 1):
                label = row[columns[2]]
                senses = label if isinstance(label, list) else re.split("[;|]", _text(label))
                identifier = _text(row.get("id")) or f"{file.path.stem}:{number:07}"
                if places.setdefault(identifier, place) != place:
                    raise CorpusError(f"{place}: the id {identifier!r} is also on {places[identifier]}. Keep one.")
                pair = Pair(
                    id=identifier,
                    doc_id=_text(row.get("doc_id")) or identifier,
                    arg1=_text(row[columns[0]]),
                    arg2=_text(row[columns[1]]),
                    type=_text(row.get("type")).lower(),
                    connective=_text(row.get("connective")),
                    senses=[_text(sense) for sense in senses if _text(sense)],
                )
                yield split_named(_text(row.get("split")), place, file_name=file.path.stem), pair


def _text(cell: Any) -> str:
    return "" if cell is None or cell != cell else " ".join(str(cell).split())
