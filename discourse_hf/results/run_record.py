"""This module stores the record of a run with its output, so that a moved file keeps its record.

Parquet holds it in its metadata, a workbook in its document properties, and a page in a comment on its last line. The
other formats have no place for it, so it stands in a small file beside them.
"""

import base64
import hashlib
import json
import os
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal, cast

import pyarrow as pa
from defusedxml import ElementTree
from pyarrow import parquet

from ..models.errors import UserError
from ..models.task import Task

RECORD_SUFFIX = ".run-record"
# The name under which Parquet's metadata and a workbook's properties hold the record.
RECORD_KEY = "discourse_hf.run"
_FORMAT_VERSION = 1
_COMMENT_START, _COMMENT_END = f"<!-- {RECORD_KEY} ".encode(), b" -->\n"
_MAX_COMMENT_BYTES = _CHUNK_BYTES = 2**20
_PROPERTY_CHARACTERS = 255  # Excel's limit
# Our workbooks carry this date, which a spreadsheet replaces when it saves one.
_UNSAVED_WORKBOOK = b">2000-01-01T00:00:00Z</dcterms:modified>"


@dataclass(frozen=True)
class ModelRecord:
    """The model that gave the labels.

    Attributes:
        name: A bundled model's name, a name on the Hub, or the last part of a folder's path.
        digest: A digest of its weights. For a language model, it is a digest of its name and its prompt.
        origin: Whether it comes with the package, is a user's own, or is a large language model.
        marks_training_documents: Whether the output marks articles that trained it, as `trained_on`.
        knows_training_documents: Whether all of its training texts are known, so that an unmarked article is new to it.
        prompt_digest: A digest of a language model's prompt.
    """

    name: str = ""
    digest: str = ""
    origin: Literal["bundled", "user", "language_model"] = "user"
    marks_training_documents: bool = False
    knows_training_documents: bool = False
    prompt_digest: str | None = None


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    """The record of the run that made an output. It holds no text of the input, no path and no time.

    Attributes:
        kind: What a row of the table is: `sentences` or `pairs`.
        model: The model that gave the labels.
        heads: Each head's `name`, `labels` and `type`, and its `meanings` if it has any.
        settings: Every setting that changes the output.
        items: How many articles or pairs the output holds.
        input_digests: Digests of consecutive ranges of those items, by which an edited input is noticed.
        rows: How many rows the table has.
        unlabelled: How many of its sentences the model left without a label.
        size: For a text format, the number of bytes that were written, without a page's record.
        sha256: The digest of those bytes.
        is_edited: Whether the file has changed since the run wrote it. This is found on reading, and is not stored.
    """

    kind: str
    model: ModelRecord
    heads: list[dict[str, object]]
    settings: dict[str, object]
    items: int
    input_digests: list[str]
    rows: int
    unlabelled: int = 0
    size: int | None = None
    sha256: str | None = None
    is_edited: bool = False

    @property
    def tasks(self) -> list[Task]:
        """Return `heads` as the entries of a model's config from which they were copied."""
        return cast(list[Task], self.heads)

    def to_json(self) -> str:
        """Return the record as one line of ASCII that may also stand inside an HTML comment."""
        stored = {"format_version": _FORMAT_VERSION, **asdict(self)}
        del stored["is_edited"]
        return json.dumps(stored).replace("<", "\\u003c").replace(">", "\\u003e")

    @classmethod
    def from_json(cls, text: str | bytes, source: Path | str) -> "RunRecord":
        """Parse a record that was found in `source`."""
        from pydantic import TypeAdapter  # slow to import, and a new output does not need it

        try:
            stored = json.loads(text)
            if (version := stored["format_version"]) == _FORMAT_VERSION:
                return TypeAdapter(cls).validate_python(stored)
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise UserError(f"the record of the run in {source} is damaged. Copy the file again.") from error
        raise UserError(f"the record of the run in {source} has format version {version!r:.20}. Upgrade the package.")

    def as_comment(self) -> bytes:
        """Return the last line of a page."""
        return _COMMENT_START + self.to_json().encode() + _COMMENT_END

    def as_properties(self) -> Iterator[tuple[str, str]]:
        """Yield the record as the names and values of a workbook's properties.

        It is encoded as Base64, so that a spreadsheet does not alter it.
        """
        text = base64.b64encode(self.to_json().encode()).decode()
        for number, start in enumerate(range(0, len(text), _PROPERTY_CHARACTERS)):
            yield f"{RECORD_KEY}.{number:04}", text[start : start + _PROPERTY_CHARACTERS]


def record_file(output: Path) -> Path:
    """Return the file that holds the record of a CSV, JSON Lines or text output."""
    return Path(os.path.realpath(output) + RECORD_SUFFIX)


def content_digest(path: Path, size: int) -> str:
    """Return the SHA-256 digest of a file's first `size` bytes."""
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        for start in range(0, size, _CHUNK_BYTES):
            digest.update(stream.read(min(_CHUNK_BYTES, size - start)))
    return digest.hexdigest()


def read_run_record(output: Path, *, check_content: bool = True) -> RunRecord | None:
    """Return the record of the run that wrote a file, or None if the file has none.

    Finding out whether a text file `is_edited` means reading all of it. Without `check_content`, only its size counts.
    """
    if not output.is_file():
        return None
    size = output.stat().st_size
    with output.open("rb") as stream:
        signature = stream.read(4)
        stream.seek(max(size - _MAX_COMMENT_BYTES, 0))
        ending = stream.read()
    if signature == b"PAR1":
        return _from_parquet(output)
    if signature == b"PK\x03\x04":
        return _from_workbook(output)
    _, start, comment = ending.rpartition(_COMMENT_START)
    if signature.startswith(b"<") and start and comment.endswith(_COMMENT_END):
        record = RunRecord.from_json(comment.removesuffix(_COMMENT_END), output)
        size -= len(start + comment)
    elif (beside := record_file(output)).is_file():
        record = RunRecord.from_json(beside.read_bytes(), beside)
    else:
        return None
    is_edited = size != record.size or (check_content and content_digest(output, size) != record.sha256)
    return replace(record, is_edited=is_edited)


def _from_parquet(output: Path) -> RunRecord | None:
    """Read the record in a Parquet file's metadata."""
    try:
        with output.open("rb") as stream:
            metadata = parquet.read_metadata(stream)
    except (pa.ArrowException, OSError):  # the reader of its rows says what is wrong with the file
        return None
    if (text := (metadata.metadata or {}).get(RECORD_KEY.encode())) is None:
        return None
    record = RunRecord.from_json(text, output)
    return replace(record, is_edited=metadata.num_rows != record.rows)


def _from_workbook(output: Path) -> RunRecord | None:
    """Read the record in a workbook's custom properties."""
    try:
        with zipfile.ZipFile(output) as archive:
            custom, core = (archive.open(f"docProps/{name}.xml").read(_CHUNK_BYTES) for name in ("custom", "core"))
        properties = {node.get("name", ""): "".join(node.itertext()) for node in ElementTree.fromstring(custom)}
        text = base64.b64decode("".join(properties[name] for name in sorted(properties) if name.startswith(RECORD_KEY)))
    except (zipfile.BadZipFile, KeyError, ValueError, ElementTree.ParseError):
        return None
    return replace(RunRecord.from_json(text, output), is_edited=_UNSAVED_WORKBOOK not in core) if text else None
