"""Classifies any number of pairs in constant memory, and writes them."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice, tee
from typing import Any

from tqdm import tqdm

from ..reading.pair_entries import PairEntry
from ..reading.tables.records import BadRecord
from ..reports.tagged_page import HtmlWriter, PairHtmlWriter
from ..results.writers import CsvWriter, JsonLinesWriter, Writer, csv_rows, encode, one_line_json, rounded
from .output import Destination
from .survey import Summary, Survey


def _row(pair: PairEntry, result: Mapping[str, Any]) -> dict[str, Any]:
    """The prefix keeps a column such as `label` apart from the result."""
    span = dict(zip(("start", "end"), pair.span or (), strict=False))
    kept = {f"input_{name}": value for name, value in pair.kept.items()}
    return {"id": pair.id, "arg1": pair.arg1, "arg2": pair.arg2, **span, **kept, **rounded(result)}


class PairLinesWriter(JsonLinesWriter):
    unit = "pair"

    def pair(self, pair: PairEntry, result: Mapping[str, Any]) -> str:
        return one_line_json(_row(pair, result)) + "\n"

    def results(self, row: Mapping[str, Any]) -> Sequence[Mapping[str, Any]]:
        return [row]


class PairCsvWriter(CsvWriter):
    unit = "pair"

    def columns(self) -> list[str]:
        scores, kept = [f"score_{label}" for label in self.task["labels"]], [f"input_{name}" for name in self.keep]
        sense = ["sense"] if self.task.get("subsenses") else []
        return ["id", "arg1", "arg2", "start", "end", "label", "score", *scores, *kept, *sense]

    def pair(self, pair: PairEntry, result: Mapping[str, Any]) -> str:
        values = _row(pair, result)
        values |= {f"score_{label}": score for label, score in values["scores"].items()}
        return csv_rows([[values.get(name) for name in self.columns()]])

    def is_first_row(self, row: Sequence[str]) -> bool:
        return True


PairWriter = PairLinesWriter | PairCsvWriter | PairHtmlWriter
PAIR_WRITERS: dict[type[Writer], type[PairWriter]] = {
    JsonLinesWriter: PairLinesWriter,
    CsvWriter: PairCsvWriter,
    HtmlWriter: PairHtmlWriter,
}


def relate_all(
    read: Callable[[], Iterator[PairEntry | BadRecord]],
    survey: Survey,
    predict: Callable[[Iterator[dict[str, str]]], Iterator[Mapping[str, Any]]],
    writer: PairWriter,
    destination: Destination,
    settings: dict[str, Any],
) -> Summary:
    from ..models.pairs import PAIR_BATCH

    def pairs() -> Iterator[PairEntry]:
        return (pair for pair in read() if isinstance(pair, PairEntry))

    started, written = time.monotonic(), 0
    with destination.open(writer, settings, pairs(), survey) as (stream, done):
        # A resumed run starts where a batch does, so that each pair shares its batch with the same others.
        again = done % PAIR_BATCH
        remaining, copies = tee(islice(pairs(), done - again, None))
        results = zip(remaining, predict({"arg1": pair.arg1, "arg2": pair.arg2} for pair in copies), strict=True)
        for pair, result in tqdm(islice(results, again, None), total=survey.items, initial=done, unit="pair", delay=2):
            stream.write(encode(writer.pair(pair, result)))
            written += 1
        survey.check_count(done + written, writer.unit)
    return Summary(tagged=written, sentences=2 * written, already_done=done, seconds=time.monotonic() - started)
