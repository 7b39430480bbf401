import gzip
import json

import pytest

from discourse_hf.models.splitting import split_sentences
from discourse_hf.reading.articles import ReadOptions
from discourse_hf.reading.columns import ColumnChoice
from discourse_hf.reading.pair_entries import read_pairs

from .helpers import files, table

ROWS = [["id", "arg1", "arg2"], ["p1", "The wheel stuck.", "We oiled it."], ["p2", "It rained.", "Few came."]]
LINES = "".join(json.dumps(dict(zip(ROWS[0], row, strict=True))) + "\n" for row in ROWS[1:])


def pairs(folder, name, content, arguments=("arg1", "arg2"), **options):
    return list(read_pairs(files(folder, name, content), arguments, ReadOptions(**options), split_sentences))


@pytest.mark.parametrize(
    ("name", "content"),
    [("unnamed", table(ROWS)), ("unnamed", LINES), ("a.txt", table(ROWS, "\t").encode("utf-16"))],
    ids=range(3),
)
def test_a_table_of_pairs_is_told_by_its_content(tmp_path, name, content):
    assert [[pair.id, pair.arg1, pair.arg2] for pair in pairs(tmp_path, name, content)] == ROWS[1:]


def test_pairs_without_a_header(tmp_path):
    found = pairs(tmp_path, "a.csv", table(ROWS[1:]), ("2", "3"), header=False, columns=ColumnChoice(id="1"))
    assert [[pair.id, pair.arg1, pair.arg2] for pair in found] == ROWS[1:]


def test_a_cut_gzip_file_gives_only_whole_pairs(tmp_path):
    rows = [[n, f"Number {n} came.", "Then it left."] for n in range(9000)]
    *whole, bad = pairs(tmp_path, "a.csv.gz", gzip.compress(table([ROWS[0], *rows]).encode())[:-99])
    assert "a.csv.gz: the gzip data is damaged" in str(bad)
    assert {pair.arg2 for pair in whole} == {"Then it left."}


def test_unknown_columns(tmp_path):
    with pytest.raises(ValueError, match=r"--keep 'nope'.* Valid: arg1, arg2, id"):
        pairs(tmp_path, "a.csv", table(ROWS), columns=ColumnChoice(keep=("nope",)))
    with pytest.raises(ValueError, match="--arg2-column 'second'"):
        pairs(tmp_path, "a.csv", table(ROWS), ("arg1", "second"))


def test_own_output_loses_its_guards(tmp_path):
    (pair,) = pairs(tmp_path, "a.csv", "id,arg1,arg2,start,end,label,score\n1,'- a coat,boots,,,expansion,0.5\n")
    assert pair.arg1 == "- a coat"
