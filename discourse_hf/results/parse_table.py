"""The result tables of `discourse-hf parse`: a row for each relation, or a row of rates for each text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, TypedDict

import pyarrow as pa

from .._runtime.terminal import printable
from ..models.sense_hierarchy import top_level
from ..models.splitting import Splitter
from ..models.words import text_of
from ..reading.cells import as_text
from ..reading.entries import Entry
from .exports import ItemExport
from .kinds import Kind
from .label_columns import Result, Row
from .table import Labelled, Layout

PARTS = ("connective", "arg1", "arg2")
RATE_PREFIX = "per_100_"
_TEXT, _NUMBER, _FRACTION = pa.string(), pa.int64(), pa.float64()
_DECIMALS = 4


class TextResult(TypedDict):
    """What the parser says of one text: its relations as the pipeline gives them, and its language."""

    relations: Sequence[Result]
    language: str
    sentences: int


class _ParsedTexts(Kind[Entry, Any]):
    """What both tables share: an item is a text, and its headline, kept columns and language come last."""

    unit = "text"

    def result_columns(self, layout: Layout) -> dict[str, pa.DataType]:
        """Return the columns that follow `first_columns`."""
        return {}

    def kept_columns(self, layout: Layout) -> list[str]:
        own = {*self.first_columns, *self.result_columns(layout), "headline", "text", "relations", "detected_language"}
        names = []
        for kept in layout.keep:
            name = kept
            while name in own or (name != kept and name in layout.keep):
                name = f"article_{name}"
            names.append(name)
        return names

    def last_columns(self, layout: Layout) -> dict[str, pa.DataType]:
        texts = dict.fromkeys(["headline", *layout.kept_columns, self.language_column(layout)], _TEXT)
        return self.result_columns(layout) | texts

    def language_column(self, layout: Layout) -> str:
        return "detected_language" if "language" in map(str.lower, layout.keep) else "language"

    def description(self, layout: Layout, item: Entry) -> Row:
        """Return the keys with which a text's line of JSON begins."""
        kept = zip(layout.kept_columns, map(item.kept.get, layout.keep), strict=True)
        return {"id": item.id, "headline": item.headline, **dict(kept)}


class Relations(_ParsedTexts):
    """A row for each relation. Spans are written as the PDTB writes them, such as `0..8;30..42`."""

    name = "relations"
    first_columns: ClassVar = {
        **dict.fromkeys(("id", "type", "connective", "label", "sense"), _TEXT),
        "score": _FRACTION,
        **dict.fromkeys(("arg1", "arg2"), _TEXT),
        **{f"{part}_{column}": _TEXT for column in ("sentences", "spans") for part in PARTS},
    }
    text_columns = ("arg1", "arg2")

    def rows(self, layout: Layout, item: Entry, results: TextResult) -> list[Row]:
        shared = {"headline": item.headline, self.language_column(layout): results["language"]}
        return [_cells(relation) | shared for relation in results["relations"]] or [shared]

    def restore(self, layout: Layout, fields: dict[str, Any], rows: Sequence[Row]) -> tuple[Entry, Result]:
        relations = [_relation(row) for row in rows if row["type"] is not None]
        return Entry(**fields), {"language": rows[0][self.language_column(layout)], "relations": relations}

    def json_line(self, layout: Layout, item: Entry, results: Result) -> Row:
        text = {"text": item.text} if item.extracted else {}
        last = {self.language_column(layout): results["language"], "relations": results["relations"]}
        return self.description(layout, item) | text | last

    def longest_texts(self, item: Entry, splitter: Splitter) -> Sequence[str]:
        # The number of relations is not known beforehand, and is about that of the sentences.
        return item.article(splitter).sentences


def _cells(relation: Result) -> Row:
    cells = {key: relation[key] for key in ("type", "label", "sense")} | {"score": round(relation["score"], _DECIMALS)}
    for part in PARTS:
        cells[part] = relation[part]["text"]
        cells[f"{part}_sentences"] = ";".join(map(str, relation[part]["sentences"]))
        cells[f"{part}_spans"] = ";".join(f"{start}..{end}" for start, end in relation[part]["spans"])
    return cells


def _relation(row: Row) -> Row:
    relation = {key: row[key] for key in ("type", "label", "sense", "score")}
    for part in PARTS:
        spans, sentences = (filter(None, row[f"{part}_{column}"].split(";")) for column in ("spans", "sentences"))
        relation[part] = {
            "text": row[part],
            "spans": [list(map(int, span.split(".."))) for span in spans],
            "sentences": list(map(int, sentences)),
        }
    return relation


class RelationRates(_ParsedTexts):
    """A row for each text, with its number of relations, and those of each class and sense per 100 sentences."""

    name = "rates"
    first_columns: ClassVar = {"id": _TEXT, **dict.fromkeys(("sentences", "explicit", "implicit"), _NUMBER)}
    text_columns = ()

    def result_columns(self, layout: Layout) -> dict[str, pa.DataType]:
        senses = layout.heads[0]["labels"]
        return {RATE_PREFIX + name: _FRACTION for name in ("relations", *map(top_level, senses), *senses)}

    def rows(self, layout: Layout, item: Entry, results: TextResult) -> list[Row]:
        relations, sentences = results["relations"], results["sentences"]
        counts = Counter(name for one in relations for name in {"relations", one["type"], one["label"], one["sense"]})
        rates = {
            column: round(100 * counts[column.removeprefix(RATE_PREFIX)] / sentences, _DECIMALS) if sentences else None
            for column in self.result_columns(layout)
        }
        totals = {"sentences": sentences, "explicit": counts["explicit"], "implicit": counts["implicit"]}
        return [totals | rates | {"headline": item.headline, self.language_column(layout): results["language"]}]

    def restore(self, layout: Layout, fields: dict[str, Any], rows: Sequence[Row]) -> tuple[Entry, Result]:
        names = [self.language_column(layout), *list(self.first_columns)[1:], *self.result_columns(layout)]
        return Entry(**fields), {name: rows[0][name] for name in names}

    def json_line(self, layout: Layout, item: Entry, results: Result) -> Row:
        return self.description(layout, item) | dict(results)

    def longest_texts(self, item: Entry, splitter: Splitter) -> Sequence[str]:
        return [""]


RELATIONS, RATES = Relations(), RelationRates()


@dataclass(frozen=True)
class ParseLayout(Layout):
    """The layout of a parser's results. Its head's labels are the senses, which get no columns of scores.

    A text without relations has one row in the result table, which holds the text. Users' tables leave that row out.
    """

    per_text: bool = False

    @cached_property
    def kind(self) -> Kind[Any, Any]:
        return RATES if self.per_text else RELATIONS

    @cached_property
    def label_types(self) -> dict[str, pa.DataType]:
        return {}

    def table(self, labelled: Iterable[Labelled]) -> pa.Table:
        # The page shows the text that the offsets refer to, also where the input had only sentences.
        return super().table(
            (replace(item, text=text_of(item.ready)) if item.ready else item, results) for item, results in labelled
        )

    def items(self, table: pa.Table) -> Iterator[tuple[dict[str, Any], list[Row]]]:
        for fields, rows in super().items(table):
            yield fields, [row for row in rows if self.per_text or row["type"] is not None]

    def labelled(self, table: pa.Table) -> Iterator[Labelled]:
        return (self.kind.restore(self, fields, rows) for fields, rows in super().items(table))

    def flat(self, table: pa.Table) -> pa.Table:
        return super().flat(table if self.per_text else table.filter(table["type"].is_valid()))

    def count_labelled(self, table: pa.Table) -> int:
        """Count the relations."""
        if self.per_text:
            return sum(table["explicit"].to_pylist() + table["implicit"].to_pylist())
        return len(table) - int(table["type"].null_count)


class RelationLines(ItemExport):
    """Plain text: each relation's sense and connective on a line, and its arguments below."""

    def item(self, item: Entry, result: Result) -> str:
        lines = [" | ".join(filter(None, map(as_text, (item.id, item.headline, *item.kept.values()))))]
        if result["language"] != self.layout.language:
            lines[0] += f" | language: {result['language']}"
        lines = [printable(lines[0], one_line=True)]
        for relation in result["relations"]:
            connective, first, second = (printable(relation[part]["text"], one_line=True) for part in PARTS)
            lines.append(f"  {printable(relation['sense'])} {relation['score']:.2f}  {connective or '(implicit)'}")
            lines += [f"    1: {first}", f"    2: {second}"]
        return "\n".join(lines) + "\n\n"
