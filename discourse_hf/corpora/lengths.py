"""Two ways to give an auxiliary corpus the primary corpus's document lengths."""

import random
from collections import Counter
from collections.abc import Sequence

from datasets import Dataset

from .errors import CorpusError
from .schema import SENTENCE_COLUMNS


def document_lengths(dataset: Dataset) -> list[int]:
    return [len(sentences) for sentences in dataset["sentences"]]


def length_weights(lengths: Sequence[int], primary_lengths: Sequence[int]) -> list[float]:
    """The paper's w_d = p_m(n) / p_a(n), from the empirical distributions of sentence counts (footnote 14)."""
    main, auxiliary = Counter(primary_lengths), Counter(lengths)
    return [(main[n] / len(primary_lengths)) / (auxiliary[n] / len(lengths)) for n in lengths]


def match_lengths(dataset: Dataset, primary_lengths: Sequence[int], *, seed: int) -> Dataset:
    """Downsample without replacement, keeping a document with probability min(1, w_d)."""
    weights = length_weights(document_lengths(dataset), primary_lengths)
    generator = random.Random(seed)
    kept = [index for index, weight in enumerate(weights) if generator.random() < weight]
    if not kept:
        raise CorpusError("matching lengths to the primary corpus leaves no document. Use 'lengths: cut' instead.")
    return dataset.select(kept, keep_in_memory=True)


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
