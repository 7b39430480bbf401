"""Classifies a stream of pairs, in batches."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from .decisions import describe_labels
from .losses import OBJECTIVES
from .pairs import encode_pairs, report_cuts, stack_pairs
from .precision import number_format

PAIR_BATCH = 64


def best_sense(label: str, senses: Sequence[str], logits: Sequence[float]) -> str | None:
    """The likeliest second-level sense under `label`. A label such as `entity` has none."""
    under = [at for at, sense in enumerate(senses) if label in (sense.split(".")[0], re.sub(r"\W+", "_", sense))]
    return senses[max(under, key=logits.__getitem__)] if under else None


def predict_pairs(
    model: Any, pairs: Iterable[Any], task: str | None, *, embeddings: bool = False, precision: str = "auto"
) -> Iterator[dict[str, Any]]:
    head, dtype, remaining = model.config.task(task), number_format(precision, model.device), iter(pairs)
    cut = total = 0
    while rows := list(islice(remaining, PAIR_BATCH)):
        encoded = encode_pairs(rows, model.tokenizer, model.config)
        cut, total = cut + sum(pair.was_cut for pair in encoded), total + len(encoded)
        output = model.infer(stack_pairs(encoded), task=task, dtype=dtype)
        probabilities = OBJECTIVES[head["type"]].probabilities(output.logits).tolist()
        for at, scores in enumerate(probabilities):
            result = describe_labels(scores, head)
            if output.sense_logits is not None:
                result["sense"] = best_sense(result["label"], head["subsenses"], output.sense_logits[at].tolist())
            if embeddings:
                result["embedding"] = output.pair_embeddings[at].tolist()
            yield result
    report_cuts(cut, total, model.config)
