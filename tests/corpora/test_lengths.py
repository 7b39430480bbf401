from collections import Counter

import pytest
from datasets import Dataset
from hypothesis import given, settings
from hypothesis import strategies as st

from discourse_hf.corpora.lengths import cut_to_lengths, document_lengths, length_weights, match_lengths
from discourse_hf.corpora.statistics import class_imbalance


def corpus(lengths):
    rows = [
        {"id": str(i), "sentences": [f"{i}.{n}" for n in range(k)], "labels": [[n] for n in range(k)]}
        for i, k in enumerate(lengths)
    ]
    return Dataset.from_list(rows)


def test_weights_follow_the_papers_footnote():
    assert length_weights([1, 1, 1, 2, 9], [1, 2, 2, 2]) == pytest.approx([0.25 / 0.6] * 3 + [0.75 / 0.2, 0])


def test_matching_drops_the_lengths_that_are_too_common():
    kept = Counter(document_lengths(match_lengths(corpus([1] * 400 + [2] * 50 + [9] * 50), [1, 2, 2, 2, 2], seed=0)))
    assert (kept[2], kept[9]) == (50, 0)
    assert kept[1] == pytest.approx(400 * 0.2 / 0.8, abs=25)


@settings(max_examples=20)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=4), st.lists(st.integers(1, 9), min_size=1, max_size=4))
def test_cutting_loses_nothing(lengths, primary):
    whole = corpus(lengths)
    pieces = cut_to_lengths(whole, primary, seed=0)
    for column in ("sentences", "labels"):
        assert [item for row in pieces[column] for item in row] == [item for row in whole[column] for item in row]
    assert max(document_lengths(pieces)) < 1.5 * max(primary)
    assert len(set(pieces["id"])) == len(pieces)


def test_class_imbalance():
    assert class_imbalance([1, 10, 2, 6, 3]) == 8 / 2
    assert class_imbalance([5, 0]) is None
