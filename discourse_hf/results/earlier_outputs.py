"""This module converts runs that earlier releases began or finished, so that this release can continue them.

The first release appended to the output itself, and kept a note beside it. The second kept parts in another schema, and
stored a finished output's settings in the user's cache under the output's path. This release only reads those notes.

Their results are kept only where this release would give the same ones, since its rules for splitting sentences have
changed.
"""

import hashlib
import json
import logging
import os
import zlib
from array import array
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice, zip_longest
from operator import itemgetter
from pathlib import Path, PurePosixPath
from typing import TypedDict, cast

import pyarrow as pa

from .._runtime.files import check_same_run, read_record
from ..models.errors import UserError
from ..models.result_types import Labels, Prediction
from ..models.splitting import Splitter
from ..models.task import Task
from ..reading.cells import as_text, unguarded
from ..reading.entries import Entry
from ..reading.sources import SourceFile
from .kinds import PAIRS
from .label_columns import Row
from .parts import Parts, block_of, check_not_cut_off, cut_off_mark, edited_input, read_part
from .survey import Survey
from .table import Item, Layout, encode

logger = logging.getLogger(__name__)

_RESTART = "start anew with --overwrite"


class FinishedNote(TypedDict):
    """The second release's note on a finished output. It also has a key for each of the run's settings."""

    format: str
    bytes: int
    checksums: list[int]


def check_earlier_settings(output: Path, note: Mapping[str, object], settings: Mapping[str, object]) -> None:
    """Refuse settings that differ from those that an earlier release recorded."""
    if "model" not in note or "model" not in settings:
        raise UserError(
            f"cannot resume {output}: it was begun by an earlier release, with another model. Please {_RESTART}."
        )
    # Earlier releases noted the default splitter under the name of the English one.
    if (note.get("splitter"), settings.get("splitter")) == ("english", "auto"):
        note = {**note, "splitter": "auto"}
    check_same_run(output, note, settings, otherwise=_RESTART)


def check_cut_off_run(output: Path, survey: Survey, settings: Mapping[str, object], unit: str) -> None:
    """Refuse to finish a run of the first release with other settings or other texts."""
    note = read_record(cut_off_mark(output))
    if "checksums" not in note:
        check_not_cut_off(output)
    check_earlier_settings(output, note, settings)
    _check_texts(output, note, survey, unit)


def remove_cut_off_run(output: Path) -> None:
    """Delete what the first release kept beside an output that has now been written whole."""
    for leftover in (cut_off_mark(output), cut_off_mark(output).with_suffix(".rows")):
        leftover.unlink(missing_ok=True)


def convert_parts(parts: Parts, earlier_plan: Mapping[str, object], splitter: Splitter) -> None:
    """Convert the second release's parts into result tables. The old parts stay valid until the new plan is written."""
    survey, layout = parts.survey, parts.layout
    ending = f"-{_digest(json.dumps(earlier_plan).encode())}.arrow"
    paths = sorted(parts.folder.glob(f"[0-9]*{ending}"))
    texts, identities, has_split_pairs = array("I"), array("I"), False
    for item in survey:
        texts.append(_checksum(item.texts))
        identities.append(_checksum([item.id, item.kept]))
        has_split_pairs |= not isinstance(item, Entry) and item.span is not None
    # A part that ended with the input is of no use if the input has grown since.
    blocks, usable = set(survey.blocks(parts.plan.characters)), {}
    for path in paths:
        block = block_of(path)
        checksums = b"".join(side[block.start : block.stop].tobytes() for side in (texts, identities))
        if path.name.split("-")[2] != _digest(checksums):
            # Pairs of neighbouring sentences also change with the rules for sentences.
            if not has_split_pairs:
                raise edited_input(parts.output, block, layout.unit)
        elif block in blocks and not _had_skewed_scores(layout):
            usable[block] = path
    converted = 0
    for (block, path), items in zip(usable.items(), survey.items_of(list(usable)), strict=True):
        labelled = list(zip(items, _results_in(read_part(path), layout), strict=True))
        if all(_has_same_sentences(item, results, splitter) for item, results in labelled):
            parts.write(block, layout.table((item, one[0] if layout.kind is PAIRS else one) for item, one in labelled))
            converted += 1
    parts.write_plan()
    if converted < len(paths):
        logger.warning(
            "An earlier release began %s. Of its %d finished blocks, %d are labelled again, since this release splits "
            "or scores them differently.",
            parts.output,
            len(paths),
            len(paths) - converted,
        )


def _had_skewed_scores(layout: Layout) -> bool:
    """Return whether an earlier release would have stored probabilities that favour a head's rare classes."""
    return any(head.get("rare_boost") and head.get("class_weights") for head in layout.heads)


def _has_same_sentences(item: Item, sentences: Sequence[Mapping[str, object]], splitter: Splitter) -> bool:
    """Return whether this release finds the same sentences in an article."""
    if not isinstance(item, Entry):
        return True
    stored = [(_number(one["start"]), _number(one["end"])) for one in sentences if _number(one["end"]) is not None]
    return stored == [tuple(span) for span in item.article(splitter).spans]


def _number(cell: object) -> int | None:
    """Return the whole number in a cell of any format, or None if the cell is empty."""
    text = as_text(cell)
    return int(float(text)) if text else None


def _results_in(table: pa.Table, layout: Layout) -> Iterator[list[Prediction]]:
    """Yield each item's results from a part of the second release, which holds probabilities and no labels."""
    for _, rows in groupby(table.to_pylist(), itemgetter("item")):
        results: list[Prediction] = []
        for row in filter(itemgetter("probabilities"), rows):
            first, *further = map(_choose_labels, row["probabilities"], layout.heads)
            tasks = {head["name"]: result for head, result in zip(layout.heads[1:], further, strict=True)}
            text = (row["text"] or b"").decode("utf-8", "surrogatepass")
            result: Prediction = {"text": text, "start": row["start"], "end": row["end"], "tasks": tasks, **first}
            for key in ("trained_on", "language", "sense"):
                if row[key]:
                    result[key] = row[key]
            results.append(result)
        yield results


def _choose_labels(probabilities: Sequence[float], head: Task) -> Labels:
    """Choose the labels by the second release's rule, for which it stored its probabilities."""
    scores = dict(zip(head["labels"], probabilities, strict=True))
    if head["type"] == "multilabel":
        thresholds = zip(head["labels"], head["thresholds"], strict=True)
        return {"labels": [label for label, threshold in thresholds if scores[label] >= threshold], "scores": scores}
    best = max(scores, key=scores.__getitem__)
    return {"label": best, "score": scores[best], "scores": scores}


def filed_note(output: Path) -> FinishedNote | None:
    """Return the record of a finished output that the second release kept in the Hugging Face cache.

    The result is None if this machine has no note, or if the file's size has changed since.
    """
    from huggingface_hub.constants import HF_ASSETS_CACHE

    name = hashlib.sha256(os.fsencode(output.resolve())).hexdigest()[:32]
    path = Path(HF_ASSETS_CACHE, "discourse_hf", "finished_outputs", f"{name}.json")
    note = read_record(path) if path.is_file() else {}
    return cast(FinishedNote, note) if note.get("bytes") == output.stat().st_size else None


def check_finished_output(
    output: Path, note: FinishedNote, survey: Survey, layout: Layout, splitter: Splitter
) -> int | None:
    """Refuse input that does not begin with what a finished output of the second release holds.

    Returns:
        The number of its rows, or None if this release cannot add to it, and must label all of it again.
    """
    _check_texts(output, note, survey, layout.unit)
    if note["format"] not in ("csv", "jsonl"):
        return None
    # The note has no checksums of ids and kept values, so those are compared with the file itself.
    count, is_current = 0, not _had_skewed_scores(layout)
    stored = _rows_by_item(output, "csv" if note["format"] == "csv" else "json", layout)
    for number, (rows, item) in enumerate(zip(stored, survey, strict=False)):
        if not _has_values_of(rows[0], item, layout):
            raise edited_input(output, range(number, number + 1), layout.unit)
        count += len(rows)
        is_current = is_current and _has_same_sentences(item, rows, splitter)
    return count if is_current else None


def _rows_by_item(output: Path, file_format: str, layout: Layout) -> Iterator[list[Row]]:
    """Yield the rows of each article or pair in a finished table."""
    from .tagged_files import read_flat_pieces  # with pandas, which a new output does not need

    rows: list[Row] = []
    for piece in read_flat_pieces(SourceFile(str(output), PurePosixPath(output.name), output, format=file_format)):
        for row in piece.to_dict("records"):
            if rows and (layout.kind is PAIRS or _number(row["sentence"]) in (1, None)):
                yield rows
                rows = []
            rows.append(row)
    if rows:
        yield rows


def _has_values_of(row: Row, item: Item, layout: Layout) -> bool:
    """Return whether a row that was read back has the item's id and kept values."""
    given = {"id": item.id, **layout.kept_cells(item)}.items()
    return all(_as_in_csv(row[name]) == _as_in_csv(value) for name, value in given if name in row)


def _as_in_csv(value: object) -> bytes:
    """Return a value as it would be read back from a CSV file, so that values from any format can be compared."""
    return encode(str(value) if isinstance(value, int | float) else as_text(unguarded(as_text(value))))


def _check_texts(output: Path, note: Mapping[str, object], survey: Survey, unit: str) -> None:
    """Refuse input that does not begin with the texts whose checksums the note lists."""
    if not isinstance(checksums := note["checksums"], list):
        raise UserError(f"cannot resume {output}: the note on its run is damaged. Please {_RESTART}.")
    for number, (checksum, item) in enumerate(zip_longest(checksums, islice(survey, len(checksums)))):
        if item is None or checksum != _checksum(item.texts):
            raise edited_input(output, range(number, number + 1), unit)


def _checksum(value: object) -> int:
    return zlib.crc32(json.dumps(value).encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
