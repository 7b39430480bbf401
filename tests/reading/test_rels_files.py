import csv

import pandas as pd
import pytest

from discourse_hf.models.errors import UserError
from discourse_hf.reading.inputs import find_inputs
from discourse_hf.reading.rels_files import read_rels
from discourse_hf.reading.sources import list_files

UNITS = [('" Go home , "', "she said ."), ("It rained ,", "so we left .")]
TABLE = pd.DataFrame([("d1", *units, "cause") for units in UNITS], columns=["doc", "unit1_txt", "unit2_txt", "label"])


def units_in(path):
    return [row.units for row in read_rels(*list_files(path))]


def unquoted(table):
    return "".join("\t".join(cells) + "\n" for cells in [list(table), *table.to_numpy()])


@pytest.mark.parametrize("table", [TABLE, TABLE.add_suffix(" ")])
def test_quotation_marks_belong_to_the_text(tmp_path, table):
    (path := tmp_path / "pairs.rels").write_text(unquoted(table))
    assert units_in(path) == UNITS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sep": "\t"}, "line 2: .*quoted as in a CSV file"),
        ({"sep": "\t", "quoting": csv.QUOTE_ALL}, "line 1: .*quoted as in a CSV file"),
        ({"sep": ";"}, "line 1: the column doc is missing.*separated by tabs"),
    ],
)
def test_a_file_that_was_saved_as_csv_is_refused(tmp_path, options, message):
    TABLE.to_csv(path := tmp_path / "pairs.rels", index=False, **options)
    with pytest.raises(UserError, match=message):
        units_in(path)


def test_the_list_of_readable_formats_has_rels(tmp_path):
    (path := tmp_path / "pairs.conllu").write_text("text")
    with pytest.raises(UserError, match=r"\.rels"):
        find_inputs([str(path)], scratch=tmp_path)
