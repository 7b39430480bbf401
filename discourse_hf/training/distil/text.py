"""This module chooses the unlabelled text that the teachers label."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from ...corpora.in_memory import Row
from ...models.collator import normalise
from ...models.rows import is_document
from ..kinds import ModelKind

# Two texts hardly ever share a run of this many words by chance.
OVERLAP_WORDS = 13
_WORD = re.compile(r"\w+")
_MOST_EXAMPLES = 2000


def _word_runs(kind: ModelKind, row: Row) -> Iterator[int]:
    """Yield a hash of each run of words. A shorter text is one run.

    Runs go across sentences and ignore case and punctuation, so another splitter or tokeniser hides no copy.
    """
    texts = row["sentences"] if is_document(row) and row["sentences"] else kind.texts(row)
    words = _WORD.findall(normalise(" ".join(texts)).casefold())
    for start in range(max(len(words) - OVERLAP_WORDS, 0) + 1):
        yield hash(tuple(words[start : start + OVERLAP_WORDS]))


def without_overlap(kind: ModelKind, rows: Iterable[Row], held_out: Iterable[Row]) -> list[Row]:
    """Return the rows that share no run of words with a held-out row."""
    taken = {run for row in held_out for run in _word_runs(kind, row)}
    return [row for row in rows if taken.isdisjoint(_word_runs(kind, row))]


def most_similar(kind: ModelKind, rows: Sequence[Row], examples: Sequence[Row], count: int) -> list[Row]:
    """Return the `count` rows that are most like the examples, by TF-IDF.

    The examples take turns to pick the nearest remaining row, so each of their topics gets its share. A larger `count`
    only appends rows to the result.
    """
    examples = examples[:: -(-len(examples) // _MOST_EXAMPLES)]
    texts = [" ".join(kind.texts(row)) for row in (*examples, *rows)]
    vectors = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+", dtype=np.float32).fit_transform(texts)
    by_word, chosen = vectors[len(examples) :].T.tocsr(), list[int]()
    for example, _ in zip(cycle(range(len(examples))), range(min(count, len(rows)))):
        similarity = (vectors[example] @ by_word).toarray()[0]
        similarity[chosen] = -1
        chosen.append(int(similarity.argmax()))
    return [rows[index] for index in chosen]
