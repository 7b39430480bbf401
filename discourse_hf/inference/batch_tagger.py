"""This module provides a tagger for the engines that map a function over batches."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import overload

import pyarrow as pa
import torch
from huggingface_hub import hf_hub_download

from .._runtime.processes import is_forked, is_pool_worker
from ..models.errors import UserError
from ..pretrained.loading import DiscourseTagger
from ..reading.articles import table_entries
from ..reading.columns import ColumnChoice, names_in
from ..reading.entries import Entry
from ..reading.sources import sha256_of
from ..reading.tables.records import BadRecord, Record, Table
from .model_labeller import SentenceLabeller

logger = logging.getLogger(__name__)

Columns = Mapping[str, Iterable[object]]

# If a process has used a GPU through one of these, a fork of that process cannot use it.
_GPU_LIBRARIES = ("cuda", "mps", "xpu")


@dataclass(frozen=True)
class BatchTagger:
    """A callable that tags a batch of articles, and gives a row for each sentence in the columns of `tag`'s Parquet.

    ```python
    tagger = BatchTagger("small", keep="outlet")
    sentences = articles.map(tagger, batched=True, num_proc=4, remove_columns=articles.column_names)
    ```

    It holds only its settings, so it pickles in a few bytes, and each worker loads the model once. It serves
    `datasets.map`, Ray Data's `map_batches` and Spark's `mapInArrow`. The articles need a column with their ids.

    Its pickle names the version of the model's files, so `datasets` does not answer from its cache after retraining.
    """

    model: str | None = None
    task: str | Sequence[str] | None = None
    keep: str | Sequence[str] = ()
    id_column: str | None = None
    headline_column: str | None = None
    text_column: str | None = None
    fast: bool = False
    device: str | None = None

    @property
    def schema(self) -> pa.Schema:
        """Return the schema of the rows that the tagger returns, for an engine that needs it in advance."""
        return self._labeller().layout.flat_schema

    @overload
    def __call__(self, batch: Columns) -> dict[str, list[object]]: ...

    @overload
    def __call__(self, batch: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]: ...

    @overload
    def __call__(self, batch: pa.Table | pa.RecordBatch) -> pa.Table: ...

    def __call__(self, batch: Columns | Iterator[pa.RecordBatch] | pa.Table | pa.RecordBatch) -> object:
        """Tag a mapping of columns, an Arrow table or an iterator of record batches, and return the same kind."""
        if isinstance(batch, Iterator):
            return (part for one in batch for part in self(one).to_batches())
        if isinstance(batch, Mapping):
            return self(pa.table({name: batch[name] for name in batch})).to_pydict()
        labeller = self._labeller()
        entries = self._entries(pa.table(batch).to_pylist())
        table = labeller.layout.table(zip(entries, labeller.job(entries)(), strict=True))
        return labeller.layout.flat(table)

    def __getstate__(self) -> dict[str, object]:
        """Return the settings, and the model's version. `datasets` keys its cache by this state."""
        return {**vars(self), "model_version": _model_version(self._model_name, ask_hub=True)}

    def __setstate__(self, state: dict[str, object]) -> None:
        """Restore the settings."""
        vars(self).update({field.name: state[field.name] for field in fields(self)})

    @property
    def _model_name(self) -> str | None:
        return None if self.model is None else str(self.model)

    def _labeller(self) -> SentenceLabeller:
        """Return a labeller for the model's current files. The model is loaded once in each process."""
        name = self._model_name
        version = _model_version(name, ask_hub=False) or _model_version(name, ask_hub=True)
        loaded = _load(name, self.fast, self.device, version, os.getpid())
        heads = loaded.predictor.model.config.chosen_tasks(self.task)
        return SentenceLabeller(loaded.predictor, replace(loaded.layout, heads=heads, keep=names_in(self.keep)), {})

    def _entries(self, rows: list[dict[str, object]]) -> list[Entry]:
        """Return the articles in a batch's rows."""
        columns = ColumnChoice(
            id=self.id_column, headline=self.headline_column, text=self.text_column, keep=names_in(self.keep)
        )
        if rows and columns.find("id", list(rows[0]), "the batch") is None:
            raise UserError("the articles have no ids, so their sentences could not be told apart. Name id_column.")
        records = (Record(f"row {number} of the batch", row) for number, row in enumerate(rows, 1))
        entries = []
        for entry in table_entries(Table(records, "the batch"), columns):
            if isinstance(entry, BadRecord):
                raise UserError(f"{entry} Filter such rows out first.")
            entries.append(entry)
        return entries


@lru_cache(maxsize=1)
def _load(model: str | None, fast: bool, device: str | None, version: str | None, process: int) -> SentenceLabeller:
    """Load a tagger. `version` and `process` only key the cache: a fork cannot use its parent's threads or GPU."""
    # A fork hangs at its first operation on several threads if its parent has run one. And each worker of a pool
    # would otherwise take all the cores.
    if is_forked() or (is_pool_worker() and "OMP_NUM_THREADS" not in os.environ):
        torch.set_num_threads(1)
    return SentenceLabeller.open(model, fast=fast, device=_usable_device(device))


def _usable_device(device: str | None) -> str | None:
    """Return the device to ask for, which is the CPU in a fork of a process that has used the GPU."""
    checks = (getattr(getattr(torch, library), "_is_in_bad_fork", None) for library in _GPU_LIBRARIES)
    if device == "cpu" or not is_forked() or not any(check() for check in checks if check):
        return device
    problem = (
        "this worker is a fork of a process that has used the GPU, so it cannot use the GPU itself. To tag there, "
        "leave out num_proc, or first call multiprocess.set_start_method('spawn')."
    )
    if device is not None:
        raise UserError(problem)
    logger.warning("Tagging on the CPU: %s", problem)
    return "cpu"


def _model_version(model: str | None, *, ask_hub: bool) -> str | None:
    """Return a digest of a model's files, or its commit on the Hub. It is None if the model is not found here."""
    source = DiscourseTagger.located(model)
    if os.path.isdir(source):
        files = [path for path in sorted(Path(source).iterdir()) if path.suffix in (".safetensors", ".json")]
        states = ((path, path.stat()) for path in files)
        digests = [
            _file_digest(path.resolve(), s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in states
        ]
        return hashlib.sha256("".join(digests).encode()).hexdigest()
    with suppress(OSError, ValueError):
        # The cache keeps each commit's files in a folder that is named after the commit.
        return Path(hf_hub_download(str(source), "config.json", local_files_only=not ask_hub)).parent.name
    return None


@lru_cache(maxsize=64)
def _file_digest(path: Path, *state: int) -> str:
    """Return a file's digest, which is computed again only when its `state` has changed."""
    return sha256_of(path)
