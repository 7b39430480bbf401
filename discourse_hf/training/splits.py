"""The splits that the package cuts itself. A document, its pairs and its copies always stay on one side."""

import random
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from datasets import Dataset
from scipy.cluster.hierarchy import DisjointSet
from sklearn.model_selection import GroupKFold

from ..corpora.schema import labels_of
from ..models.collator import normalise
from ..models.errors import UserError
from ..models.suggestions import check_choice

# Fixed, so that runs with different seeds see the same data and share the frozen-layer cache.
DATA_SEED = 0
VALIDATION_SHARE = 0.1


def owners_of(dataset: Dataset) -> list[str]:
    """Each row's document."""
    return list(dataset["doc_id" if "doc_id" in dataset.features else "id"])


def with_copies_joined(dataset: Dataset, groups: Sequence[str]) -> list[str]:
    """Each row's group, where the groups of two rows that are copies become one.

    A row is a copy of an earlier one if they share most of the text of each, sentence by sentence, whatever its case,
    spacing and punctuation. So a reprint under another headline, or with a sentence more, is one.
    """
    is_pairs = "arg1" in dataset.features
    rows = ([" ".join(pair)] for pair in zip(dataset["arg1"], dataset["arg2"], strict=True)) if is_pairs else None
    texts = [{re.sub(r"\W+", "", normalise(text).casefold()) for text in row} for row in rows or dataset["sentences"]]
    sizes, joined, holders = [sum(map(len, row)) for row in texts], DisjointSet(groups), dict[str, list[int]]()
    for index, sentences in enumerate(texts):
        shared = Counter[int]()
        for sentence in sentences:
            # The latest few suffice, and a line that stands in every document must not take quadratic time.
            shared.update(dict.fromkeys(holders.setdefault(sentence, [])[-20:], len(sentence)))
            holders[sentence].append(index)
        for other, size in shared.items():
            if size > max(sizes[index], sizes[other]) / 2:
                joined.merge(groups[other], groups[index])
    return [joined[group] for group in groups]


def hold_out(
    dataset: Dataset, name: str, share: float = VALIDATION_SHARE, *, by_id: bool = False
) -> dict[str, Dataset]:
    """A share of the documents for validation. Every label keeps at least half of its examples for training.
    `by_id` looks at neither text nor labels."""
    owners = owners_of(dataset) if by_id else with_copies_joined(dataset, owners_of(dataset))
    documents = list(dict.fromkeys(owners))
    if len(documents) < 2:
        raise UserError(f"task {name!r} has one document. It needs at least two: one to train on and one to validate.")
    generator, count = random.Random(DATA_SEED), max(1, round(len(documents) * share))
    drawn = generator.sample(documents, count)
    candidates = list(dict.fromkeys(drawn + generator.sample(documents, len(documents))))
    held = set(drawn if by_id else _spared(dataset, owners, candidates, count) or drawn)
    return {
        split: dataset.select([i for i, owner in enumerate(owners) if (owner in held) == is_held], keep_in_memory=True)
        for split, is_held in (("train", False), ("validation", True))
    }


def _spared(dataset: Dataset, owners: Sequence[str], candidates: Sequence[str], count: int) -> list[str]:
    """The first `count` candidates that have labels, and that training can do without."""
    labels = {owner: Counter[int]() for owner in owners}
    for owner, row in zip(owners, dataset, strict=True):
        labels[owner].update(labels_of(row))
    total, taken, held = sum(labels.values(), Counter[int]()), Counter[int](), list[str]()
    for owner in candidates:
        fits = all(2 * (taken[label] + found) <= total[label] for label, found in labels[owner].items())
        if len(held) < count and labels[owner] and fits:
            held.append(owner)
            taken += labels[owner]
    return held


def cut_into_folds(dataset: Dataset, count: int, group_by: str | None) -> list[tuple[Dataset, Dataset]]:
    """The rest and the held-out part, for each fold."""
    groups = owners_of(dataset)
    if group_by is not None:
        check_choice("metadata column in group_by", group_by, list(dataset.features["metadata"]))
        groups = [metadata[group_by] for metadata in dataset["metadata"]]
        if empty := groups.count(""):
            raise UserError(f"{empty} of {len(groups)} rows have no {group_by}. Fill it in, or leave out --group_by.")
    apart, groups = len(set(groups)), with_copies_joined(dataset, groups)
    if not 2 <= count <= len(set(groups)):
        units = f"values of {group_by}" if group_by else "documents"
        units += ", with those that share a copy counted as one" if len(set(groups)) < apart else ""
        raise UserError(f"folds is {count}; it must be from 2 to the number of {units}, which is {len(set(groups))}.")
    sides = GroupKFold(count).split(np.zeros(len(groups)), groups=groups)
    return [
        (dataset.select(rest, keep_in_memory=True), dataset.select(held, keep_in_memory=True)) for rest, held in sides
    ]
