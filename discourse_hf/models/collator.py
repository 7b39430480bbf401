"""From documents to the arguments of `DiscourseTagger.forward`."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from .configuration_tagger import DiscourseTaggerConfig
from .losses import IGNORE
from .suggestions import check_choice
from .task import Task
from .windows import EncodedDocument, EncodedWindows, encode_documents


class DocumentCollator:
    """Makes one unpadded batch of one task's documents: `model(**DocumentCollator(tokenizer, config)(rows))`.

    A row has `sentences`, and may have `headline` and `labels`. `labels` has an entry for each sentence: a list of
    label names or indices (or just one), or None for a sentence that is not annotated.
    """

    def __init__(self, tokenizer: Any, config: DiscourseTaggerConfig, *, task: str | None = None) -> None:
        self.tokenizer = tokenizer
        self.config = config
        self.task = config.task(task)

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        batch = {**stack_documents(encode_documents(rows, self.tokenizer, self.config)), "task": self.task["name"]}
        if any(row.get("labels") is not None for row in rows):
            batch["labels"] = torch.cat([label_tensor(row, self.task) for row in rows])
        return batch


def stack_windows(items: Sequence[EncodedWindows]) -> dict[str, Tensor]:
    token_pieces, pieces = [], 0
    for item in items:
        local = torch.tensor(item.token_pieces)
        token_pieces.append(torch.where(local < 0, local, local + pieces))
        pieces += sum(item.window_pieces)
    names = ("input_ids", "window_lengths", "window_pieces")
    joined = {name: torch.tensor([value for item in items for value in getattr(item, name)]) for name in names}
    return {**joined, "token_pieces": torch.cat(token_pieces)}


def stack_documents(documents: Sequence[EncodedDocument]) -> dict[str, Tensor]:
    firsts = accumulate((document.sentence_count + 1 for document in documents), initial=0)
    units = [first + unit for document, first in zip(documents, firsts, strict=False) for unit in document.piece_units]
    return {
        **stack_windows(documents),
        "piece_units": torch.tensor(units),
        "piece_lengths": torch.tensor([length for document in documents for length in document.piece_lengths]),
        "sentence_counts": torch.tensor([document.sentence_count for document in documents]),
        "has_headline": torch.tensor([document.has_headline for document in documents]),
    }


def label_tensor(row: Mapping[str, Any], task: Task) -> Tensor:
    """Class indices (sentences,), or 0 and 1 as (sentences, labels) for a multilabel task; -100 if not annotated."""
    count, names = len(row["sentences"]), task["labels"]
    entries = [None] * count if row.get("labels") is None else row["labels"]
    place = f"task {task['name']!r}, document {row.get('id', '(no id)')!r}"
    if len(entries) != count:
        raise ValueError(f"{place}: {len(entries)} labels for {count} sentences. Use None where one is missing.")
    multilabel = task["type"] == "multilabel"
    targets = torch.full((count, len(names)) if multilabel else (count,), IGNORE)
    for index, entry in enumerate(entries):
        if entry is None:
            continue
        given = [entry] if isinstance(entry, str | Integral) else entry
        chosen = [label_index(label, names, f"{place}, sentence {index + 1}") for label in given]
        if multilabel:
            targets[index] = 0
            targets[index, chosen] = 1
        elif len(chosen) == 1:
            targets[index] = chosen[0]
        else:
            raise ValueError(
                f"{place}, sentence {index + 1}: {len(chosen)} labels, but a multiclass task takes one. "
                "Use None for a sentence that is not annotated, or make the task multilabel."
            )
    return targets


def label_index(label: Any, names: list[str], place: str) -> int:
    if isinstance(label, Integral) and 0 <= int(label) < len(names):
        return int(label)
    try:
        check_choice("label", label, names)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
    return names.index(label)
