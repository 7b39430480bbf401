import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from discourse_hf.analysis.drawing.for_training import select_by_margin


@given(st.integers(0, 12), st.integers(2, 4), st.integers(0, 15), st.booleans(), st.integers(0, 99))
def test_the_labels_take_their_closest_calls_in_turns(sentences, labels, count, multilabel, seed):
    table = np.random.default_rng(seed).dirichlet([1] * labels, sentences).round(1)  # with ties
    left, expected = dict(enumerate(table.tolist())), []
    for turn in range(min(count, sentences)):
        at = turn % labels
        gaps = {n: abs(row[at] - (0.5 if multilabel else max(row[:at] + row[at + 1 :]))) for n, row in left.items()}
        expected.append(min(gaps, key=gaps.get))
        del left[expected[-1]]
    assert select_by_margin(table, count, multilabel=multilabel).tolist() == expected


def test_a_label_that_is_never_given_gets_its_likeliest_cases():
    table = np.array([[0.5, 0.49, 0.01]] * 50 + [[0.7, 0.05, 0.25], [0.1, 0.6, 0.3], [0.98, 0.01, 0.01]])
    assert select_by_margin(table, 6, multilabel=False).tolist() == [0, 1, 51, 2, 3, 50]
