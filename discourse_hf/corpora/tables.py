"""The rows of a corpus that is kept as a table."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

from .errors import CorpusError
from .files import SourceFile
from .formats.records import BadRecord, NoHeaderError
from .formats.tables import TABLE_FORMATS, read_table
from .senses import snake_case


def table_rows(file: SourceFile, required: Sequence[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place, and its values under their column names in snake case. A bad row is an error."""

    def score(cells: Sequence[str]) -> int:
        return len(set(required) & set(map(snake_case, cells)))

    try:
        for record in read_table(
            io.BytesIO(file.read_bytes()), str(file), TABLE_FORMATS[file.path.suffix.lower()], score
        ):
            if isinstance(record, BadRecord):
                raise CorpusError(str(record))
            row = {snake_case(name): value for name, value in record.values.items()}
            if missing := [name for name in required if name not in row]:
                raise CorpusError(
                    f"{record.place}: there is no {missing[0]!r} among {', '.join(row)}. Add that column."
                )
            yield record.place, row
    except NoHeaderError as error:
        raise CorpusError(
            f"{file} needs the columns {', '.join(required)}; it has {', '.join(error.columns)}."
        ) from error
