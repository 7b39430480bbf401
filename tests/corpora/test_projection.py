from hypothesis import given
from hypothesis import strategies as st

from discourse_hf.corpora.labelling.projection import LabelledSpan, project


@given(st.lists(st.integers(1, 5), min_size=1, max_size=6), st.data())
def test_rules_agree_with_their_definitions_over_sets(lengths, data):
    owner = [index for index, length in enumerate(lengths) for _ in range(length)]
    start, head, last = sorted(data.draw(st.lists(st.integers(0, len(owner) - 1), min_size=3, max_size=3)))
    touched = set(owner[start : last + 1])
    expected = {"overlap": touched, "contained": touched if len(touched) == 1 else set(), "head": {owner[head]}}
    for rule, sentences in expected.items():
        labels = project([LabelledSpan("x", start, last + 1, head)], lengths, rule)
        assert {index for index, found in enumerate(labels) if found} == sentences
