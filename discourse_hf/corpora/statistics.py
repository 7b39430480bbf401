"""The columns of Table 1 in Spangher et al."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean
from typing import Any

from datasets import Dataset, concatenate_datasets

from .loading import Corpus
from .schema import label_names


def class_imbalance(counts: Iterable[int]) -> float | None:
    """The mean size of the larger half of the classes over that of the smaller half; None where undefined."""
    ordered = sorted(counts, reverse=True)
    larger, smaller = ordered[: len(ordered) // 2], ordered[len(ordered) // 2 :]
    return fmean(larger) / fmean(smaller) if larger and any(smaller) else None


def _count(dataset: Dataset) -> dict[str, Any]:
    is_pairs = "arg1" in dataset.features
    items = list(dataset["labels"]) if is_pairs else [labels for document in dataset["labels"] for labels in document]
    annotated = [labels for labels in items if labels is not None]
    counts = Counter(label for labels in annotated for label in labels)
    support = {name: counts[index] for index, name in enumerate(label_names(dataset))}
    unit = "pair" if is_pairs else "sentence"
    return {
        "documents": len(set(dataset["doc_id"])) if is_pairs else len(dataset),
        f"{unit}s": len(items),
        f"annotated_{unit}s": len(annotated),
        f"labels_per_{unit}": counts.total() / max(len(annotated), 1),
        "class_imbalance": class_imbalance(support.values()),
        "support": support,
    }


def describe(corpus: Corpus) -> dict[str, Any]:
    """Counts for the whole corpus and for each split. As in the paper, the imbalance is the training split's."""
    splits = {name: _count(dataset) for name, dataset in corpus.splits.items()}
    whole = _count(concatenate_datasets(list(corpus.splits.values())))
    return {
        **whole,
        "labels": len(whole["support"]),
        "type": corpus.task_type,
        "class_imbalance": splits.get("train", whole)["class_imbalance"],
        "splits": splits,
        "skipped": corpus.skipped,
    }
