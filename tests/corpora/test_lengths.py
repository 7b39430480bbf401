from collections import Counter

import pytest
from datasets import Dataset
from hypothesis import given, settings
from hypothesis import strategies as st

from discourse_hf.corpora.catalogue import class_imbalance
from discourse_hf.corpora.lengths import cut_to_lengths, document_lengths, length_weights, match_lengths


def corpus(lengths):
    rows = [
        {"id": str(i), "sentences": [f"{i}.{n}" for n in range(k)], "labels": [[n] for n in range(k)]}
        for i, k in enumerate(lengths)
    ]
    return Dataset.from_list(rows)


def test_weights_follow_the_papers_footnote():
    assert length_weights([1, 1, 1, 2, 9], [1, 2, 2, 2]) == pytest.approx([0.25 / 0.6] * 3 + [0.75 / 0.2, 0])


@pytest.mark.slow
@settings(max_examples=20)
@given(st.lists(st.integers(1, 200), min_size=4, max_size=4), st.lists(st.integers(1, 3), min_size=1, max_size=20))
def test_matching_gives_the_primary_corpus_its_distribution_of_lengths(counts, primary):
    whole = corpus([length for length, count in zip((1, 2, 3, 9), counts, strict=True) for _ in range(count)])
    matched = match_lengths(whole, primary, seed=0)
    kept = Counter(document_lengths(matched))
    assert set(kept) <= set(primary)
    for length, available in zip((1, 2, 3), counts, strict=False):
        assert kept[length] == pytest.approx(len(matched) * primary.count(length) / len(primary), abs=1)
        distinct = {row["id"] for row in matched if len(row["sentences"]) == length}
        assert len(distinct) >= min(kept[length], available) - 1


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
