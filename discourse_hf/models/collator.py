"""From documents to token windows, and from those to the arguments of `DiscourseTagger.forward`."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from .configuration_tagger import DiscourseTaggerConfig
from .errors import UserError
from .losses import IGNORE
from .suggestions import check_choice
from .task import Task, gold_of


class Batch(dict[str, Any]):
    """The arguments of a model's `forward`."""

    def to(self, device: Any) -> "Batch":
        return Batch({name: value.to(device) if isinstance(value, Tensor) else value for name, value in self.items()})


@dataclass(kw_only=True)
class EncodedWindows:
    """Token windows, end to end and unpadded. The last layer gives a vector for each *piece*; `token_pieces` names
    the piece that each token is pooled into, or -1."""

    input_ids: list[int] = field(default_factory=list)
    token_pieces: list[int] = field(default_factory=list)
    window_lengths: list[int] = field(default_factory=list)
    window_pieces: list[int] = field(default_factory=list)


@dataclass(kw_only=True)
class EncodedDocument(EncodedWindows):
    """The *units* are the headline (always unit 0, even when empty) and the sentences. A unit is one piece, or
    several when it is too long for a window or is pooled after the last layer."""

    sentence_count: int
    has_headline: bool
    piece_units: list[int] = field(default_factory=list)
    piece_lengths: list[int] = field(default_factory=list)


def normalise(text: str) -> str:
    """Line breaks, runs of spaces, composed accents and stray surrogates must not change a result."""
    text = text.encode("utf-8", "replace").decode("utf-8").replace("\ufeff", "")
    return unicodedata.normalize("NFC", " ".join(text.split()))


def tokenise(texts: Sequence[str], tokenizer: Any, *, prefix: str = "") -> list[list[int]]:
    if not texts:
        return []
    # A literal "</s>" or "<mask>" in an article is text, not an instruction to the encoder.
    options = {"add_special_tokens": False, "split_special_tokens": True, "return_attention_mask": False}
    cleaned = [prefix + normalise(text) for text in texts]
    return list(tokenizer(cleaned, verbose=False, truncation=False, padding=False, **options)["input_ids"])


def encode_documents(
    documents: Sequence[Mapping[str, Any]], tokenizer: Any, config: DiscourseTaggerConfig
) -> list[EncodedDocument]:
    """Encode mappings with `sentences` and, optionally, `headline`."""
    for row in documents:
        if not isinstance(row, Mapping) or not isinstance(row.get("sentences"), list | tuple):
            raise UserError(f"a document is a mapping with a list of strings under 'sentences'; got {row!r:.80}.")
    units = iter(
        tokenise([text for row in documents for text in (row.get("headline") or "", *row["sentences"])], tokenizer)
    )
    start, end = tokenizer.cls_token_id, tokenizer.sep_token_id
    return [_pack([next(units) for _ in range(len(row["sentences"]) + 1)], start, end, config) for row in documents]


def _pack(units: list[list[int]], start_id: int, end_id: int, config: DiscourseTaggerConfig) -> EncodedDocument:
    document = EncodedDocument(sentence_count=len(units) - 1, has_headline=bool(units[0]))
    room = config.window_tokens - 2
    for unit, ids in enumerate(units):
        for offset in range(0, max(len(ids), 1), room):
            piece, index = ids[offset : offset + room], len(document.piece_units)
            alone = config.context == "sentence" or index == 0
            if alone or document.window_lengths[-1] + len(piece) + 1 > config.window_tokens:
                document.input_ids.append(start_id)
                document.token_pieces.append(-1)
                document.window_lengths.append(1)
                document.window_pieces.append(0)
            document.input_ids += [*piece, end_id]
            document.token_pieces += [-1] * (len(piece) + 1)
            document.window_lengths[-1] += len(piece) + 1
            groups = _pooled_tokens(len(document.input_ids) - 1, len(piece), config.pooling)
            for number, group in enumerate(groups, index):
                document.token_pieces[group.start : group.stop] = [number] * len(group)
            document.window_pieces[-1] += len(groups)
            document.piece_units += [unit] * len(groups)
            document.piece_lengths += [max(len(piece), 1) // len(groups)] * len(groups)
    return document


def _pooled_tokens(end: int, length: int, pooling: str) -> list[range]:
    """The positions that make each piece of a text of `length` tokens, whose end token stands at `end`."""
    first = end - length
    if pooling == "start":
        return [range(first - 1, first)]
    if pooling == "end" or not length:
        return [range(end, end + 1)]
    if pooling in ("token_mean", "learned"):
        return [range(token, token + 1) for token in range(first, end)]
    return [range(first, end)]


class DocumentCollator:
    """Makes one unpadded batch of one task's documents.

    ```python
    batch = DocumentCollator(model.tokenizer, model.config)([{"sentences": ["It fell.", "Nobody was hurt."]}])
    logits = model(**batch).logits
    ```

    A row has `sentences`, and may have `headline` and `labels` (or `label`). That has an entry for each sentence: a
    list of label names or indices (or just one), or None or -100 for a sentence that is not annotated.
    """

    def __init__(self, tokenizer: Any, config: DiscourseTaggerConfig, *, task: str | None = None) -> None:
        self.tokenizer = tokenizer
        self.config = config
        self.task = config.task(task)

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> Batch:
        batch = Batch(stack_documents(encode_documents(rows, self.tokenizer, self.config)), task=self.task["name"])
        if any(gold_of(row) is not None for row in rows):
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


def listed_labels(entry: Any) -> list[Any] | None:
    """The labels of a sentence or a pair; None if it is not annotated."""
    labels = [entry] if entry is None or isinstance(entry, str | Integral) else list(entry)
    return None if labels and all(label in (None, IGNORE) for label in labels) else labels


def label_tensor(row: Mapping[str, Any], task: Task) -> Tensor:
    """Class indices (sentences,), or 0 and 1 as (sentences, labels) for a multilabel task; -100 if not annotated."""
    count, names = len(row["sentences"]), task["labels"]
    entries = [None] * count if (gold := gold_of(row)) is None else gold
    place = f"task {task['name']!r}, document {row.get('id', '(no id)')!r}"
    if len(entries) != count:
        raise UserError(f"{place}: {len(entries)} labels for {count} sentences. Use None where one is missing.")
    multilabel = task["type"] == "multilabel"
    targets = torch.full((count, len(names)) if multilabel else (count,), IGNORE)
    for index, entry in enumerate(entries):
        if (given := listed_labels(entry)) is None:
            continue
        chosen = [label_index(label, names, f"{place}, sentence {index + 1}") for label in given]
        if multilabel:
            targets[index] = 0
            targets[index, chosen] = 1
        elif len(chosen) == 1:
            targets[index] = chosen[0]
        else:
            raise UserError(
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
        raise UserError(f"{place}: {error}") from None
    return names.index(label)
