"""Classifies a stream of pairs, in batches."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from .decisions import describe_labels
from .losses import OBJECTIVES
from .pairs import encode_pairs, report_cuts, stack_pairs
from .precision import uses_bf16

PAIR_BATCH = 64


def predict_pairs(
    model: Any, pairs: Iterable[Any], task: str | None, *, embeddings: bool = False, precision: str = "auto"
) -> Iterator[dict[str, Any]]:
    head, bf16, remaining = model.config.task(task), uses_bf16(precision, model.device), iter(pairs)
    cut = total = 0
    while rows := list(islice(remaining, PAIR_BATCH)):
        encoded = encode_pairs(rows, model.tokenizer, model.config)
        cut, total = cut + sum(pair.was_cut for pair in encoded), total + len(encoded)
        output = model.infer(stack_pairs(encoded), task=task, bf16=bf16)
        probabilities = OBJECTIVES[head["type"]].probabilities(output.logits).tolist()
        for scores, vector in zip(probabilities, output.pair_embeddings, strict=True):
            yield describe_labels(scores, head) | ({"embedding": vector.tolist()} if embeddings else {})
    report_cuts(cut, total, model.config)
