"""Parquet files."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from .records import BadRecord, Record


def read_parquet(stream: IO[bytes], source: str) -> Iterator[Record | BadRecord]:
    number = 0
    try:
        # With a buffer, a large row group is read piece by piece.
        for batch in pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False).iter_batches(64, use_threads=False):
            for values in batch.to_pylist():
                number += 1
                yield Record(f"{source}, row {number}", values)
    except (pa.ArrowException, OSError) as error:
        yield BadRecord(f"{source}, from row {number + 1}", f"not readable as Parquet ({error}). Export it again.")
