"""This module has two ways to give an auxiliary corpus the document lengths of the primary corpus."""

import math
import random
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from datasets import Dataset

from ..reading.errors import CorpusError
from .schema import SENTENCE_COLUMNS

# This maps each number of sentences to the number of NewsDiscourse's training articles that have it.
_NEWS_COUNTS = Counter({
    4: 2, 5: 1, 6: 8, 7: 13, 8: 15, 9: 21, 10: 20, 11: 19, 12: 21, 13: 24, 14: 16, 15: 22, 16: 19, 17: 15,
    18: 29, 19: 26, 20: 14, 21: 17, 22: 13, 23: 14, 24: 14, 25: 16, 26: 12, 27: 10, 28: 10, 29: 16, 30: 6, 31: 7,
    32: 8, 33: 5, 34: 4, 35: 7, 36: 7, 37: 7, 38: 7, 39: 2, 40: 3, 41: 5, 42: 4, 43: 2, 44: 1, 45: 1,
    46: 2, 47: 2, 48: 2, 49: 2, 52: 1, 54: 1, 55: 1, 56: 1, 57: 1, 60: 3, 64: 1, 65: 1, 66: 1,
})  # fmt: skip
NEWS_LENGTHS = tuple(_NEWS_COUNTS.elements())


def document_lengths(dataset: Dataset) -> list[int]:
    """Return the number of sentences in each document. A pair counts as one."""
    return list(map(len, dataset["sentences"])) if "sentences" in dataset.features else [1] * len(dataset)


def length_weights(lengths: Sequence[int], primary_lengths: Sequence[int]) -> list[float]:
    """Return the paper's weights w_d = p_m(n) / p_a(n) (footnote 14).

    p_m and p_a are the empirical distributions of sentence counts in the primary and the auxiliary corpus.
    """
    main, auxiliary = Counter(primary_lengths), Counter(lengths)
    return [(main[n] / len(primary_lengths)) / (auxiliary[n] / len(lengths)) for n in lengths]


def match_lengths(dataset: Dataset, primary_lengths: Sequence[int], *, seed: int) -> Dataset:
    """Resample the documents, so that their lengths are distributed as in the primary corpus.

    Each document has a weight from `length_weights`. Only the lengths that both corpora have can be matched. The sample
    has the size that keeping each document with probability min(1, weight) would give. A document is drawn more than
    once only if its length is too rare to fill its share.
    """
    lengths, generator = document_lengths(dataset), random.Random(seed)
    weights = length_weights(lengths, primary_lengths)
    if not any(weights):
        raise CorpusError("matching lengths to the primary corpus leaves no document. Use 'lengths: cut' instead.")
    size = math.ceil(sum(min(weight, 1) for weight in weights))
    # Evenly spaced draws along the documents, in order of length, give each length its share to within one document.
    order = sorted(range(len(lengths)), key=lambda index: (lengths[index], generator.random()))
    ends, offset = list(accumulate(weights[index] for index in order)), generator.random()
    kept = [order[bisect_right(ends, (draw + offset) / size * ends[-1])] for draw in range(size)]
    return dataset.select(sorted(kept), keep_in_memory=True)


def cut_to_lengths(dataset: Dataset, primary_lengths: Sequence[int], *, seed: int) -> Dataset:
    """Cut each document into pieces whose lengths are drawn from the primary corpus's. No sentence is lost.

    The cuts depend on the document's id, not on its row, so two layers of one corpus are cut alike and share
    their entries in the frozen-layer cache.
    """
    choices = sorted(length for length in primary_lengths if length) or [1]
    pieces = []
    for row in dataset:
        generator = random.Random(f"{seed}/{row['id']}")
        start, total = 0, len(row["sentences"])
        while start < total:
            length = generator.choice(choices)
            # A short remainder joins the last piece, since it would be a document without context.
            end = total if total - start < 1.5 * length else start + length
            sliced = {column: row[column][start:end] for column in SENTENCE_COLUMNS if row.get(column) is not None}
            pieces.append({**row, **sliced, "id": row["id"] if end - start == total else f"{row['id']}#{start}"})
            start = end
    return Dataset.from_list(pieces, features=dataset.features)
