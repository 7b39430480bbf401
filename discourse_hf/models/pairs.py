"""From pairs of spans to the arguments of `RelationClassifier.forward`, and from its output to their results."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from .collator import EncodedWindows, label_index, normalise, stack_windows, tokenise
from .configuration_relation import RelationClassifierConfig
from .losses import IGNORE, OBJECTIVES
from .precision import number_format
from .task import Task, describe_labels

logger = logging.getLogger(__name__)

READOUT, ARG1, ARG2, SEPARATOR = range(4)
# Two connectives with two senses each.
MOST_SENSES = 4
PAIR_BATCH = 64


@dataclass(kw_only=True)
class EncodedPair(EncodedWindows):
    """One window. Each token whose last state is needed is a piece, and `piece_roles` says what it belongs to."""

    piece_roles: list[int] = field(default_factory=list)
    was_cut: bool = False


def encode_pairs(rows: Sequence[Any], tokenizer: Any, config: RelationClassifierConfig) -> list[EncodedPair]:
    for row in rows:
        if not isinstance(row, Mapping) or not all(isinstance(row.get(key), str) for key in ("arg1", "arg2")):
            raise ValueError(f"a pair is a mapping with the strings 'arg1' and 'arg2'; got {row!r:.80}.")
    firsts = tokenise([row["arg1"] for row in rows], tokenizer)
    # After a mask, the second argument goes on like running text.
    seconds = tokenise([row["arg2"] for row in rows], tokenizer, prefix=" " if config.readout == "mask" else "")
    pairs = []
    for row, first, second in zip(rows, firsts, seconds, strict=True):
        if not (first and second and normalise(row["arg2"])):
            raise ValueError(f"an argument of the pair {row.get('id', row)!r:.80} is empty. Both need text.")
        pairs.append(_encode(first, second, tokenizer, config))
    return pairs


def _encode(first: list[int], second: list[int], tokenizer: Any, config: RelationClassifierConfig) -> EncodedPair:
    limit, start, end = config.argument_tokens, tokenizer.cls_token_id, tokenizer.sep_token_id
    # A relation shows where the arguments meet, so they lose their far ends.
    left, right = [(token, ARG1) for token in first[-limit:]], [(token, ARG2) for token in second[:limit]]
    if config.readout == "mask":
        tokens = [(start, SEPARATOR), *left, (tokenizer.mask_token_id, READOUT), *right, (end, SEPARATOR)]
    else:
        tokens = [(start, READOUT), *left, (end, SEPARATOR), (end, SEPARATOR), *right, (end, SEPARATOR)]
    roles = [role for _, role in tokens]
    pieces = list(range(len(roles))) if config.reads_tokens else [0 if role == READOUT else -1 for role in roles]
    return EncodedPair(
        input_ids=[token for token, _ in tokens],
        token_pieces=pieces,
        window_lengths=[len(tokens)],
        window_pieces=[max(pieces) + 1],
        piece_roles=roles if config.reads_tokens else [READOUT],
        was_cut=max(len(first), len(second)) > limit,
    )


def report_cuts(cut: int, total: int, config: RelationClassifierConfig) -> None:
    if cut:
        message = "%d of %d pairs have an argument longer than %d tokens, which was cut away from where the two meet"
        logger.warning(message, cut, total, config.argument_tokens)


def stack_pairs(pairs: Sequence[EncodedPair]) -> dict[str, Tensor]:
    return {**stack_windows(pairs), "piece_roles": torch.tensor([role for pair in pairs for role in pair.piece_roles])}


def subsense(sense: str) -> str | None:
    """A sense's first two levels, in lower case."""
    levels = sense.strip().lower().split(".")
    return ".".join(levels[:2]) if len(levels) > 1 else None


def pair_targets(row: Mapping[str, Any], task: Task) -> dict[str, Tensor]:
    """One pair's `labels` (1, 4), `connectives` (1, 1) and `subsenses` (1, 4), filled up with -100."""
    given, place = row.get("labels"), f"task {task['name']!r}, pair {row.get('id', '(no id)')!r}"
    given = [given] if isinstance(given, str | Integral) else given or []
    if len(given) > MOST_SENSES:
        raise ValueError(f"{place}: {len(given)} labels; a relation has at most {MOST_SENSES}.")
    connectives, subsenses = task.get("connectives", []), task.get("subsenses", [])
    connective, finer = (row.get("connective") or "").lower(), dict.fromkeys(map(subsense, row.get("senses") or []))
    indices = {
        "labels": ([label_index(label, task["labels"], place) for label in given], MOST_SENSES),
        "connectives": ([connectives.index(connective)] if connective in connectives else [], 1),
        "subsenses": ([subsenses.index(name) for name in finer if name in subsenses], MOST_SENSES),
    }
    return {key: torch.tensor([(found + [IGNORE] * width)[:width]]) for key, (found, width) in indices.items()}


class PairCollator:
    """Makes one unpadded batch of one task's pairs: `model(**PairCollator(tokenizer, config)(rows))`.

    A row has `arg1` and `arg2`, and may have `labels` (names or indices), `connective` and `senses`.
    """

    def __init__(self, tokenizer: Any, config: RelationClassifierConfig, *, task: str | None = None) -> None:
        self.tokenizer = tokenizer
        self.config = config
        self.task = config.task(task)

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        pairs = encode_pairs(rows, self.tokenizer, self.config)
        report_cuts(sum(pair.was_cut for pair in pairs), len(pairs), self.config)
        batch = {**stack_pairs(pairs), "task": self.task["name"]}
        if any(row.get("labels") is not None for row in rows):
            targets = [pair_targets(row, self.task) for row in rows]
            batch |= {key: torch.cat([target[key] for target in targets]) for key in targets[0]}
        return batch


def best_sense(label: str, senses: Sequence[str], logits: Sequence[float]) -> str | None:
    """The likeliest second-level sense under `label`. A label such as `entity` has none."""
    under = [at for at, sense in enumerate(senses) if label in (sense.split(".")[0], re.sub(r"\W+", "_", sense))]
    return senses[max(under, key=logits.__getitem__)] if under else None


def classify_pairs(
    model: Any, encoded: Sequence[EncodedPair], task: str | None, dtype: torch.dtype, *, embeddings: bool = False
) -> Iterator[dict[str, Any]]:
    head = model.config.task(task)
    for start in range(0, len(encoded), PAIR_BATCH):
        output = model.infer(stack_pairs(encoded[start : start + PAIR_BATCH]), task=task, dtype=dtype)
        for at, scores in enumerate(OBJECTIVES[head["type"]].probabilities(output.logits).tolist()):
            result = describe_labels(scores, head)
            if output.sense_logits is not None:
                result["sense"] = best_sense(result["label"], head["subsenses"], output.sense_logits[at].tolist())
            if embeddings:
                result["embedding"] = output.pair_embeddings[at].tolist()
            yield result


def predict_pairs(
    model: Any, pairs: Iterable[Any], task: str | None, *, embeddings: bool = False, precision: str = "auto"
) -> Iterator[dict[str, Any]]:
    dtype, remaining, cut, total = number_format(precision, model.device), iter(pairs), 0, 0
    while rows := list(islice(remaining, PAIR_BATCH)):
        encoded = encode_pairs(rows, model.tokenizer, model.config)
        cut, total = cut + sum(pair.was_cut for pair in encoded), total + len(encoded)
        yield from classify_pairs(model, encoded, task, dtype, embeddings=embeddings)
    report_cuts(cut, total, model.config)
