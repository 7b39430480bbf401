"""From input files to a stream of articles and bad records."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

from .articles import table_entries
from .columns import ColumnChoice
from .decoding import NotTextError, open_text
from .documents.text import text_entry
from .entries import MAX_ARTICLE_CHARACTERS, Entry
from .inputs import InputFile
from .tables.formats import read_table
from .tables.records import BadRecord

_SIGNATURES = {b"PK\x03\x04": "xlsx", b"PAR1": "parquet"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    columns: ColumnChoice = field(default_factory=ColumnChoice)
    encoding: str | None = None
    sheet: str | None = None
    find_headline: bool = True

    def __post_init__(self) -> None:
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"unknown encoding {self.encoding!r}. Try utf-8, cp1251 or shift_jis, for example."
            ) from None


def read_entries(files: Sequence[InputFile], options: ReadOptions) -> Iterator[Entry | BadRecord]:
    """Damage to a file or a record gives a `BadRecord`. A choice that the user has to make raises `ValueError`."""
    for file in files:
        try:
            with file.open() as stream:
                for entry in _read_file(stream, file, options):
                    yield _within_limit(entry, file.name)
        except NotTextError as error:
            yield BadRecord(file.name, str(error).removeprefix(f"{file.name} "))
        except UnicodeError as error:
            yield BadRecord(
                file.name, f"cannot be decoded to its end ({error}). Save it as UTF-8, or correct --encoding."
            )
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            yield BadRecord(
                file.name, f"the gzip data is damaged, and was read only up to there ({error}). Copy it again."
            )
        except OSError as error:
            yield BadRecord(file.name, f"cannot be read ({error.strerror or error}).")


def _within_limit(entry: Entry | BadRecord, source: str) -> Entry | BadRecord:
    if isinstance(entry, BadRecord) or entry.size <= MAX_ARTICLE_CHARACTERS:
        return entry
    place = source if entry.id == source else f"{source}, article {entry.id!r}"
    return BadRecord(
        place, f"longer than the limit of {MAX_ARTICLE_CHARACTERS:,} characters for an article. Split it up."
    )


def _read_file(stream: IO[bytes], file: InputFile, options: ReadOptions) -> Iterator[Entry | BadRecord]:
    kind = file.format or _SIGNATURES.get(stream.read(4))
    stream.seek(0)
    if kind in (None, "text", "markdown"):
        text = open_text(stream, file.name, options.encoding)
        content = text.read(MAX_ARTICLE_CHARACTERS + 1)
        text.detach()
        stream.seek(0)
        if kind != "markdown":
            kind = _sniff(content[:4096].lstrip(), options.columns, guess_json=kind is None)
        if kind in ("text", "markdown"):
            yield text_entry(content, file.name, markdown=kind == "markdown", find_headline=options.find_headline)
            return
    score = options.columns.header_score
    records = read_table(stream, file.name, str(kind), score, encoding=options.encoding, sheet=options.sheet)
    yield from table_entries(records, file.name, options.columns)


def _sniff(start: str, columns: ColumnChoice, *, guess_json: bool) -> str:
    """The format of standard input; also tells Excel's tab-separated "Unicode Text" (.txt) from an article."""
    if guess_json and re.match(r'(\[\s*)?\{\s*"|\[\s*\]\s*$', start):
        return "json"
    cells = re.split("[,;\t]" if guess_json else "\t", start.split("\n")[0])
    is_header = columns.header_score(cells) > 2 or (
        columns.header_score(cells) and len(cells) > 1 and not re.search(r"\w \w+ \w", start.split("\n")[0])
    )
    return "csv" if is_header else "text"
