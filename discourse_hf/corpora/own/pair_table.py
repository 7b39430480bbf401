"""The user's own relations, as a table with a row for each pair."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ...reading.tables.formats import TABLE_FORMATS
from ..base.builder import own_source, split_of_table
from ..base.pair_builder import OpenPairBuilder, PairOptions
from ..base.rows import cell_text, table_rows
from ..labelling.labels import labels_in
from ..labelling.senses import snake_case
from ..schema import Pair, split_named


@dataclass(frozen=True, kw_only=True)
class PairTableOptions(PairOptions):
    arg1_column: str = "arg1"
    arg2_column: str = "arg2"
    label_column: str = "label"
    sheet: str | None = None


class PairTable(OpenPairBuilder):
    provenance = own_source("own table", "pair_table")
    options_class = PairTableOptions
    layout = "a CSV, TSV, xlsx, JSON Lines or Parquet table with the columns arg1, arg2 and label"

    def wants(self, file: SourceFile) -> bool:
        return file.path.suffix.lower() in TABLE_FORMATS

    def parse(self) -> Iterator[tuple[str, Pair]]:
        options, places = self.options, dict[str, str]()
        columns = [snake_case(name) for name in (options.arg1_column, options.arg2_column, options.label_column)]
        for file in self.files:
            for number, (place, row) in enumerate(
                table_rows(file, [[name] for name in columns], self.options.sheet), 1
            ):
                identifier = cell_text(row.get("id")) or f"{file.path.stem}:{number:07}"
                if places.setdefault(identifier, place) != place:
                    raise CorpusError(f"{place}: the id {identifier!r} is also on {places[identifier]}. Keep one.")
                pair = Pair(
                    id=identifier,
                    doc_id=cell_text(row.get("doc_id")) or identifier,
                    arg1=cell_text(row[columns[0]]),
                    arg2=cell_text(row[columns[1]]),
                    type=cell_text(row.get("type")).lower(),
                    connective=cell_text(row.get("connective")),
                    senses=labels_in(row[columns[2]], ";|") or [],
                )
                yield split_named(cell_text(row.get("split")), place, otherwise=split_of_table(file)), pair
