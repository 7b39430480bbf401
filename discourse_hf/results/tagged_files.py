"""This module reads any table that `tag` or `relate` wrote, or a DataFrame of one, a piece at a time.

Every format gives the flat columns of the result table, also after a spreadsheet has sorted it or saved it again.
"""

import csv
import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import TypeAlias, cast

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from ..models.errors import UserError
from ..reading.cells import label_name
from ..reading.columns import plain
from ..reading.decoding import encoding_of
from ..reading.file_types import format_of
from ..reading.sources import SourceFile
from ..reading.tables.formats import TABLE_FORMATS, read_table
from ..reading.tables.records import BadRecord, HeaderScore, NoHeaderError, Record
from .frames import TaggedArticle, sentence_table, text_of
from .kinds import SENTENCES, TRAINED_ON
from .label_columns import Head
from .large_files import numbered_frames, parse_csv, parse_lines
from .parts import check_not_cut_off, is_unfinished
from .run_record import RECORD_KEY, RunRecord, read_run_record

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
# Above this size, a file that begins as `tag` writes it is assumed to continue so, and is read many times faster.
_LARGE_BYTES = 4 * 2**20
_ROWS, _ARTICLES = 20_000, 500
_ID = re.compile(rb'\{"id": ?("(?:[^"\\]|\\.)*+"|\d+),')
_USUAL_COLUMNS = ("id", "sentence", "sentences", "text", "start", "end", "label", "labels", "score", "headline")


def name_of(source: Source, otherwise: str = "the frame") -> str:
    """Return what messages call a file or a frame."""
    return otherwise if isinstance(source, pd.DataFrame) else str(source)


def run_of(source: Source) -> RunRecord | None:
    """Return the record of the run that made a file or a frame. An output of an earlier release has none."""
    if not isinstance(source, pd.DataFrame):
        return read_run_record(Path(source))
    if RECORD_KEY not in source.attrs:
        return None
    record = RunRecord.from_json(source.attrs[RECORD_KEY], "the frame")
    return replace(record, is_edited=len(source) != record.rows)


def unfinished_remark(source: Source) -> str | None:
    """Return a warning if a run has begun to add to a finished file, or to replace it, and has not finished."""
    if isinstance(source, pd.DataFrame) or not is_unfinished(Path(source)):
        return None
    return (
        f"A run that adds to {source}, or replaces it, is unfinished, so only the file's earlier articles are used. "
        "Wait for its shards, or repeat its command with --resume."
    )


def table_file(path: Path, score: HeaderScore, encoding: str | None = None) -> SourceFile:
    """Return a saved table as a source file that knows its format."""
    if not path.is_file():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}. Name a saved file.")
    place = (str(path), PurePosixPath(path.name), path)
    if (kind := format_of(SourceFile(*place), score, encoding)) not in TABLE_FORMATS.values():
        page = "; the coding page saves a CSV" if kind == "html" else ""
        raise UserError(f"{path} is not a table. Give a .csv, .jsonl, .xlsx or .parquet file{page}.")
    return SourceFile(*place, format=kind)


def heads_in(columns: Sequence[str]) -> list[Head]:
    """Return the heads that have a label and scores among these columns."""
    names = list(columns)
    # If the columns are in the order that `tag` writes, those after the headline were kept from the input, whatever
    # their names.
    is_in_order = names[: len(SENTENCES.first_columns)] == list(SENTENCES.first_columns) and "headline" in names
    own = names[: names.index("headline")] if is_in_order else names
    further = [task for task, _, last in (name.rpartition(".") for name in names) if last in ("label", "labels")]
    heads = []
    for task in dict.fromkeys(["", *further]):
        prefix, among = (f"{task}.", names) if task else ("", own)
        labels = tuple(name.removeprefix(f"{prefix}score_") for name in among if name.startswith(f"{prefix}score_"))
        if labels and {f"{prefix}label", f"{prefix}labels"} & set(among):
            heads.append(Head(task, labels, multilabel=f"{prefix}label" not in among))
    return heads


def read_pieces(
    source: Source, ids: Collection[str] | None = None, encoding: str | None = None
) -> Iterator[pd.DataFrame]:
    """Yield the rows of a file or a frame in pieces, with each pair as a sentence.

    A piece's index holds each row's place, or its number. With `ids`, other articles may be passed over.
    """
    if isinstance(source, pd.DataFrame):
        numbered = source.rename(columns=str).set_axis(pd.RangeIndex(1, len(source) + 1))
        yield from _pairs_as_sentences(numbered.iloc[at : at + _ROWS] for at in range(0, len(source), _ROWS))
        return
    path = Path(source)
    check_not_cut_off(path)
    if not path.exists() and is_unfinished(path):
        raise UserError(f"{source} is unfinished. Repeat the command that began it, with --resume.")
    file = table_file(path, _header_score, encoding)
    # JSON Lines mark only the articles that trained the model, so a piece may have no mark to make a column of.
    record = read_run_record(path, check_content=False) if file.format == "json" else None
    has_marks = record is not None and record.model.marks_training_documents
    for piece in _pairs_as_sentences(read_flat_pieces(file, ids, encoding)):
        yield piece.assign(**{TRAINED_ON: 0}) if has_marks and TRAINED_ON not in piece else piece


def read_flat_pieces(
    file: SourceFile, ids: Collection[str] | None = None, encoding: str | None = None
) -> Iterator[pd.DataFrame]:
    """Yield the rows of a file whose format is known, in the columns that the file has."""
    try:
        yield from _parquet_pieces(file) if file.format == "parquet" else _other_pieces(file, ids, encoding)
    except pa.ArrowException as error:
        raise UserError(f"{file} is not as discourse-hf tag wrote it ({error!s:.200}). Copy it again.") from error
    except NoHeaderError as error:
        yield pd.DataFrame(columns=error.columns, index=[1])


def _spread_scores(piece: pd.DataFrame) -> pd.DataFrame:
    """Give each score of a pair its column. JSON Lines have them in one object."""
    if "scores" not in piece or "arg1" not in piece or not all(isinstance(cell, dict) for cell in piece["scores"]):
        return piece
    return piece.join(pd.DataFrame(piece["scores"].tolist(), piece.index).add_prefix("score_"))


def _pairs_as_sentences(pieces: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Convert each piece of pairs into rows of their first sentences. Pieces of sentences stay as they are."""
    counted = Counter[str]()
    for piece in pieces:
        is_pairs = {"arg1", "arg2", "label"} <= set(piece) and "text" not in piece
        yield _as_sentences(_spread_scores(piece), _first_sentences(piece, counted)) if is_pairs else piece


def _first_sentences(pairs: pd.DataFrame, counted: Counter[str]) -> list[str | int]:
    """Return the number of each pair's first sentence. A pair from a table is an article by itself."""
    if "sentence" in pairs:
        return [text_of(cell) or 1 for cell in pairs["sentence"]]
    if not {"id", "start"} <= set(pairs):
        return [1] * len(pairs)
    # The first release wrote no numbers, so each article's pairs are counted in their order.
    numbers: list[str | int] = []
    for identifier, start in zip(map(text_of, pairs["id"]), map(text_of, pairs["start"]), strict=True):
        counted[identifier] += bool(start)
        numbers.append(counted[identifier] if start else 1)
    return numbers


def _as_sentences(piece: pd.DataFrame, numbers: Sequence[str | int]) -> pd.DataFrame:
    """Return a piece of pairs with the columns of sentences."""
    kept = {
        name: name.removeprefix("input_")
        for name in piece
        if name.removeprefix("input_") not in (*piece, *_USUAL_COLUMNS)
    }
    text = [" | ".join(map(text_of, pair)) for pair in zip(piece["arg1"], piece["arg2"], strict=True)]
    return piece.assign(sentence=numbers, text=text).rename(columns=kept)


def _parquet_pieces(file: SourceFile) -> Iterator[pd.DataFrame]:
    """Yield the pieces of a Parquet file."""
    with file.open(random_access=True) as stream:
        table = parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        yield from numbered_frames(table.iter_batches(_ROWS, use_threads=False), first=1)


def _other_pieces(file: SourceFile, ids: Collection[str] | None, encoding: str | None) -> Iterator[pd.DataFrame]:
    """Return the pieces of a text file or a workbook, through Arrow if the file is large and begins as ours do."""
    with file.open() as stream:
        start = stream.read(_LARGE_BYTES + 1)
        stream.seek(0)
        is_large = len(start) > _LARGE_BYTES and file.format != "xlsx"
        is_quick = is_large and (encoding or encoding_of(stream, file.name)) == "utf-8"
    header = start.partition(b"\n")[0].decode("utf-8-sig", "replace") if is_quick else ""
    if file.format == "csv" and header.replace('"', "").startswith("id,sentence,text,"):
        columns = next(csv.reader([header.strip()]))
        scores = [name for head in heads_in(columns) for name in head.score_columns]
        return parse_csv(file.container, columns, {"sentence", *scores})
    if file.format == "json" and header.startswith('{"id":') and b'"sentences":' in start:
        return _large_lines(file, ids)
    return _from_records(_records(file, encoding))


def _records(file: SourceFile, encoding: str | None) -> Iterator[Record]:
    """Yield a table's records. A bad one is an error, since a share would be wrong without it."""
    with file.open(random_access=file.format == "xlsx") as stream:
        for record in read_table(stream, file.name, str(file.format), _header_score, encoding=encoding):
            if isinstance(record, BadRecord):
                raise UserError(str(record))
            yield record.unguarded() if file.format == "csv" else record


def _header_score(cells: Sequence[str]) -> int:
    """Score a row as the header of a table of results."""
    names = set(map(plain, cells))
    return len(names & set(_USUAL_COLUMNS)) if "id" in names else 0


def _large_lines(file: SourceFile, ids: Collection[str] | None) -> Iterator[pd.DataFrame]:
    """Yield the pieces of a large JSON Lines file. Python parses the lines that Arrow cannot."""

    def is_wanted(line: bytes) -> bool:
        start = ids and _ID.match(line)
        return not line.isspace() and not (ids and start and text_of(json.loads(start[1])) not in ids)

    with file.open() as stream:
        lines = ((f"{file}, line {number}", line) for number, line in enumerate(stream, 1) if is_wanted(line))
        while batch := list(islice(lines, _ARTICLES)):
            table = parse_lines(batch)
            yield _from_articles([_parse_line(*line) for line in batch]) if table is None else table


def _parse_line(place: str, line: bytes) -> Record:
    """Parse one line of JSON."""
    try:
        return Record(place, dict(json.loads(line)))
    except (ValueError, TypeError, RecursionError) as error:
        raise UserError(f"{place}: not a tagged article ({error}). Copy the file again, or tag again.") from error


def _from_records(records: Iterator[Record]) -> Iterator[pd.DataFrame]:
    """Yield pieces of records that are either rows, or articles with their sentences."""
    while batch := list(islice(records, _ARTICLES)):
        if isinstance(batch[0].values.get("sentences"), list):
            yield _from_articles(batch)
            continue
        batch += islice(records, _ROWS)
        frame = pd.DataFrame([record.values for record in batch], [record.place for record in batch], dtype=object)
        yield frame if "id" in frame else frame.rename(columns=_standard_column_name)


def _standard_column_name(column: str) -> str:
    """Return our name for a column that someone has retyped, as in `ID` and `Score Main Event`."""
    name = label_name(column)
    return name if name in _USUAL_COLUMNS or name.startswith("score_") else column


def _from_articles(batch: Sequence[Record]) -> pd.DataFrame:
    """Return the rows of some articles, or name the first one that does not fit the others."""
    if (frame := _flatten_articles(batch)) is None:
        first = next((record for record in batch if record.values.get("sentences")), batch[0])
        fault = next((record for record in (first, *batch) if _flatten_articles([first, record]) is None), first)
        raise UserError(
            f"{fault.place}: the sentences lack the labels and scores that discourse-hf tag writes, or have other "
            "ones than those above. Give the output of one model and task."
        )
    # An article without sentences has one row.
    row_counts = [len(_as_article(record)["sentences"]) or 1 for record in batch]
    return frame.set_axis(pd.Index([record.place for record in batch]).repeat(row_counts))


def _as_article(record: Record) -> TaggedArticle:
    """Cast a record to `TaggedArticle` without checking it. `_flatten_articles` checks it later."""
    return cast(TaggedArticle, record.values)


def _flatten_articles(batch: Sequence[Record]) -> pd.DataFrame | None:
    """Return the rows of some articles, or None if their sentences are not one model's results."""
    try:
        return sentence_table(list(map(_as_article, batch)))
    except (KeyError, TypeError, AttributeError, ValueError):
        return None
