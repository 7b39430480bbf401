"""This module packs documents into token windows, and those into the arguments of `DiscourseTagger.forward`."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from numbers import Integral
from typing import Any, cast

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .configuration_tagger import DiscourseTaggerConfig
from .errors import UserError
from .losses import IGNORE
from .rows import Row, as_document
from .suggestions import check_choice
from .task import Task, gold_of


class Batch(dict[str, Any]):
    """The arguments of a model's `forward`, by name. Most are tensors, and `task` is the name of a head."""

    def to(self, device: torch.device | str) -> "Batch":
        """Return the batch with its tensors on the device."""
        return Batch({name: value.to(device) if isinstance(value, Tensor) else value for name, value in self.items()})


@dataclass(kw_only=True)
class EncodedWindows:
    """Token windows that lie end to end, without padding.

    A *piece* is a group of tokens for which the encoder's last layer gives one vector, such as a sentence.

    Attributes:
        input_ids: The tokens of all windows.
        token_pieces: The piece that each token is pooled into, or -1 for none.
        window_lengths: The number of tokens in each window.
        window_pieces: The number of pieces in each window.
    """

    input_ids: list[int] = field(default_factory=list)
    token_pieces: list[int] = field(default_factory=list)
    window_lengths: list[int] = field(default_factory=list)
    window_pieces: list[int] = field(default_factory=list)


@dataclass(kw_only=True)
class EncodedDocument(EncodedWindows):
    """A document's token windows, with the place of each sentence in them.

    The *units* of a document are its headline and its sentences. The headline is always unit 0, even when it is empty.
    A unit is one piece, or several if it is too long for a window or is pooled after the last layer.

    Attributes:
        piece_units: The unit that each piece belongs to.
        piece_lengths: The number of tokens that each piece stands for.
    """

    sentence_count: int
    has_headline: bool
    piece_units: list[int] = field(default_factory=list)
    piece_lengths: list[int] = field(default_factory=list)


def normalise(text: str) -> str:
    """Normalise line breaks, runs of spaces, accents and stray surrogates, so that they cannot change a result."""
    text = text.encode("utf-8", "replace").decode("utf-8").replace("\ufeff", "")
    return unicodedata.normalize("NFC", " ".join(text.split()))


def tokenise(texts: Sequence[str], tokenizer: PreTrainedTokenizerBase, *, prefix: str = "") -> list[list[int]]:
    """Return each text's token ids, without special tokens. `prefix` is put before each text."""
    if not texts:
        return []
    # A literal "</s>" or "<mask>" in an article is text, not an instruction to the encoder.
    options = {"add_special_tokens": False, "split_special_tokens": True, "return_attention_mask": False}
    cleaned = [prefix + normalise(text) for text in texts]
    return list(tokenizer(cleaned, verbose=False, truncation=False, padding=False, **options)["input_ids"])


def encode_documents(
    documents: Sequence[Row], tokenizer: PreTrainedTokenizerBase, config: DiscourseTaggerConfig
) -> list[EncodedDocument]:
    """Tokenise documents, and pack each one's headline and sentences into windows."""
    rows = list(map(as_document, documents))
    units = iter(tokenise([text for row in rows for text in (row.get("headline") or "", *row["sentences"])], tokenizer))
    start, end = tokenizer.cls_token_id, tokenizer.sep_token_id
    return [_pack([next(units) for _ in range(len(row["sentences"]) + 1)], start, end, config) for row in rows]


def _pack(units: list[list[int]], start_id: int, end_id: int, config: DiscourseTaggerConfig) -> EncodedDocument:
    """Pack the tokens of a document's headline and sentences into windows."""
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
    """Return the positions that form each piece of a text with `length` tokens and its end token at `end`."""
    first = end - length
    if pooling == "start":
        return [range(first - 1, first)]
    if pooling == "end" or not length:
        return [range(end, end + 1)]
    if pooling in ("token_mean", "learned"):
        return [range(token, token + 1) for token in range(first, end)]
    return [range(first, end)]


class DocumentCollator:
    """A collator that turns one task's documents into an unpadded batch for the tagger.

    ```python
    batch = DocumentCollator(model.tokenizer, model.config)([{"sentences": ["It fell.", "Nobody was hurt."]}])
    logits = model(**batch).logits
    ```

    A row has `sentences`, and may have `headline` and `labels` (or `label`). That has an entry for each sentence: a
    list of label names or indices (or just one), or None or -100 for a sentence that is not annotated.
    """

    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, config: DiscourseTaggerConfig, *, task: str | None = None
    ) -> None:
        self.tokenizer = tokenizer
        self.config = config
        self.task = config.task(task)

    def __call__(self, rows: Sequence[Row]) -> Batch:
        batch = Batch(stack_documents(encode_documents(rows, self.tokenizer, self.config)), task=self.task["name"])
        if any(gold_of(row) is not None for row in rows):
            batch["labels"] = torch.cat([label_tensor(row, self.task) for row in rows])
        return batch


def stack_windows(items: Sequence[EncodedWindows]) -> dict[str, Tensor]:
    """Join several inputs' windows end to end, and number their pieces through the whole batch."""
    token_pieces, pieces = [], 0
    for item in items:
        local = torch.tensor(item.token_pieces)
        token_pieces.append(torch.where(local < 0, local, local + pieces))
        pieces += sum(item.window_pieces)
    names = ("input_ids", "window_lengths", "window_pieces")
    joined = {name: torch.tensor([value for item in items for value in getattr(item, name)]) for name in names}
    return {**joined, "token_pieces": torch.cat(token_pieces)}


def stack_documents(documents: Sequence[EncodedDocument]) -> dict[str, Tensor]:
    """Join encoded documents into the inputs of `DiscourseTagger.forward`."""
    firsts = accumulate((document.sentence_count + 1 for document in documents), initial=0)
    units = [first + unit for document, first in zip(documents, firsts, strict=False) for unit in document.piece_units]
    return {
        **stack_windows(documents),
        "piece_units": torch.tensor(units),
        "piece_lengths": torch.tensor([length for document in documents for length in document.piece_lengths]),
        "sentence_counts": torch.tensor([document.sentence_count for document in documents]),
        "has_headline": torch.tensor([document.has_headline for document in documents]),
    }


def listed_labels(entry: object) -> list[object] | None:
    """Return the labels of a sentence or a pair as a list, or None if it is not annotated."""
    labels: list[object] = (
        [entry] if entry is None or isinstance(entry, str | Integral) else list(cast(Iterable[object], entry))
    )
    return None if labels and all(label in (None, IGNORE) for label in labels) else labels


def label_tensor(row: Row, task: Task) -> Tensor:
    """Return a document's labels as targets, with -100 for a sentence that is not annotated.

    The result holds class indices (sentences,), or for a multilabel task 0 and 1 as (sentences, labels).
    """
    count, names = len(as_document(row)["sentences"]), task["labels"]
    entries = [None] * count if (gold := gold_of(row)) is None else cast(Sequence[object], gold)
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


def label_index(label: object, names: list[str], place: str) -> int:
    """Return the index of a label that is given by name or by index. `place` locates it in an error message."""
    if isinstance(label, Integral) and 0 <= int(label) < len(names):
        return int(label)
    try:
        check_choice("label", label, names)
    except ValueError as error:
        raise UserError(f"{place}: {error}") from None
    return names.index(cast(str, label))
