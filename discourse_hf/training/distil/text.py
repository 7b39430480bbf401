"""Chooses the unlabelled text that the teachers label."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle, pairwise
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from ...models.collator import normalise

Row = Mapping[str, Any]

# Long enough that two texts hardly share such a run by chance.
OVERLAP_WORDS = 13
_WORD = re.compile(r"\w+")
_MOST_EXAMPLES = 2000


def texts_in(row: Row) -> list[str]:
    """Of a document, its headline and sentences; of a pair, its arguments."""
    return [row.get("headline") or "", *row["sentences"]] if "sentences" in row else [row["arg1"], row["arg2"]]


def _word_runs(row: Row) -> Iterator[int]:
    """Runs go across sentences and ignore case and punctuation, so another splitter or tokeniser hides no copy. A
    shorter text is one run."""
    words = _WORD.findall(normalise(" ".join(row.get("sentences") or texts_in(row))).casefold())
    for start in range(max(len(words) - OVERLAP_WORDS, 0) + 1):
        yield hash(tuple(words[start : start + OVERLAP_WORDS]))


def without_overlap(rows: Iterable[Row], held_out: Iterable[Row]) -> list[Row]:
    """The rows that share no run of words with a held-out row."""
    taken = {run for row in held_out for run in _word_runs(row)}
    return [row for row in rows if taken.isdisjoint(_word_runs(row))]


def most_similar(rows: Sequence[Row], examples: Sequence[Row], count: int) -> list[Row]:
    """The examples take turns to pick the nearest row that is left, by TF-IDF, so each of their topics gets its share.
    A larger choice begins with every smaller one."""
    examples = examples[:: -(-len(examples) // _MOST_EXAMPLES)]
    texts = [" ".join(texts_in(row)) for row in (*examples, *rows)]
    vectors = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+", dtype=np.float32).fit_transform(texts)
    by_word, chosen = vectors[len(examples) :].T.tocsr(), list[int]()
    for example, _ in zip(cycle(range(len(examples))), range(min(count, len(rows)))):
        similarity = (vectors[example] @ by_word).toarray()[0]
        similarity[chosen] = -1
        chosen.append(int(similarity.argmax()))
    return [rows[index] for index in chosen]


def neighbouring_pairs(documents: Iterable[Row]) -> list[Row]:
    return [
        {"id": f"{row['id']}:{number}", "arg1": first, "arg2": second}
        for row in documents
        for number, (first, second) in enumerate(pairwise(filter(normalise, row["sentences"])), 1)
    ]
