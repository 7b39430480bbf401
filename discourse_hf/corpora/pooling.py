"""This module joins several corpora of one format into one, so that they can train one head."""

from collections.abc import Sequence

from datasets import ClassLabel, Dataset, DatasetDict, List

from .schema import SPLITS, label_names, named_rows


def pooled_splits(corpora: Sequence[DatasetDict]) -> DatasetDict:
    """Return each split's rows from all the corpora in turn. Labels with the same name become one label."""
    datasets = [dataset for splits in corpora for dataset in splits.values()]
    names = list(dict.fromkeys(name for dataset in datasets for name in label_names(dataset)))
    features = datasets[0].features.copy()
    if names:
        of_one_unit = List(ClassLabel(names=names))
        features["labels"] = List(of_one_unit) if "sentences" in features else of_one_unit
    pooled = DatasetDict()
    for split in SPLITS:
        if rows := [row for splits in corpora if split in splits for row in named_rows(splits[split])]:
            pooled[split] = Dataset.from_list([features.encode_example(row) for row in rows], features)
    return pooled
