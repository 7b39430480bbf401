import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from discourse_hf.reading.cells import guarded, parse_list, unguarded

from .helpers import read, table


@given(st.lists(st.text("ab '\"\\\n],é", max_size=50), max_size=6))
def test_a_list_as_python_or_numpy_prints_it(items):
    for printed in (str(items), str(np.array(items, dtype=object)), repr(np.array(items)), str(list(np.array(items)))):
        assert parse_list(printed) == items


def test_a_list_that_numpy_has_cut_short(tmp_path):
    (bad,) = read(tmp_path, "a.csv", table([["sentences"], [str(np.array(["One."] * 2000))]]))
    assert "numpy has cut the list" in str(bad)


def test_a_plain_number_is_no_formula():
    cells = ["-3.5", "+2", "-1e5", "-4,5%", "-1+1", "=1", "@a", "-", "'tis"]
    assert list(map(guarded, cells)) == [*cells[:4], "'-1+1", "'=1", "'@a", "'-", "'tis"]
    assert [unguarded(guarded(cell)) for cell in cells] == cells
