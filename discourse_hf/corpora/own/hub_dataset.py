"""This module reads a user's own corpus from a dataset on the Hub, or from a folder that `datasets` opens."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import datasets

from ...reading.errors import CorpusError
from ...reading.sources import SourceFile
from ...reading.tables.records import Record
from ..base.builder import own_source
from ..schema import named_labels, split_named
from .drafts import Draft
from .sentence_table import Table, TableOptions


@dataclass(frozen=True, kw_only=True)
class HubOptions(TableOptions):
    """The options of a table, and those that say which dataset on the Hub to load.

    Attributes:
        dataset: The dataset's name on the Hub. For a local folder, give `data_dir` instead.
        config: The name of one of the dataset's configurations.
        revision: The branch, tag or commit to load.
    """

    dataset: str | None = None
    config: str | None = None
    revision: str | None = None


class HubDataset(Table):
    """Your own corpus as a dataset on the Hub, or as a folder that `datasets.load_dataset` opens.

    Each of its splits is read as a `table`.
    """

    provenance = own_source("own dataset", "hub_dataset")
    options_class = HubOptions
    options: HubOptions
    layout = "a dataset with a column of sentences and one of labels"

    @classmethod
    def locate(cls, data_dir: str | os.PathLike[str] | None, options: object) -> Path:
        assert isinstance(options, HubOptions)
        # Options are saved with the model, so a local path must not be one.
        if (data_dir is None) == (options.dataset is None) or (options.dataset and os.path.exists(options.dataset)):
            raise CorpusError("hub_dataset takes a name on the Hub as the option dataset, or a folder as data_dir.")
        return Path(str(options.dataset)) if data_dir is None else Path(data_dir).expanduser()

    def find_files(self) -> list[SourceFile]:
        return []

    def drafts(self) -> Iterator[Draft]:
        source = self.options.dataset or str(self.path.resolve())
        try:
            splits = datasets.load_dataset(source, self.options.config, revision=self.options.revision)
        except Exception as error:  # `datasets` and the libraries below it have many exception classes
            raise CorpusError(
                f"could not load the dataset {source} ({error.__cause__ or error}). Check its name and config, and "
                "for a private one run `hf auth login`."
            ) from error
        for name, dataset in splits.items():
            rows = [
                Record(f"{source}, {name}, row {number}", _decode_class_labels(row, dataset.features))
                for number, row in enumerate(dataset, 1)
            ]
            split = split_named(name, source, otherwise="train")
            yield from self.table_drafts(rows, name, split, typed=True)


def _decode_class_labels(row: dict[str, object], features: datasets.Features) -> dict[str, object]:
    """Return the row with names in place of the indices of its `ClassLabel` columns."""
    return {column: named_labels(value, features[column]) for column, value in row.items()}
