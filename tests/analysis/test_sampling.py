from collections import Counter

import numpy as np
import openpyxl
import pytest
from openpyxl.utils.escape import unescape
from scipy import stats

from discourse_hf import sample, to_frame
from discourse_hf.analysis.sampling import draw
from discourse_hf.results.meanings import codebook

from .archives import LABELS, make_archive, read_rows

FRAME = to_frame(make_archive().articles)


def test_whole_articles_are_drawn_without_the_guess():
    drawn = sample(FRAME, 10)
    own = ["id", "sentence", "text"]
    expected = FRAME.set_index("id").loc[drawn["id"].unique()].reset_index()
    assert (drawn["id"].nunique(), set(drawn["checked_label"])) == (10, {""})
    assert drawn[[*own, "headline"]].to_numpy().tolist() == expected[[*own, "headline"]].to_numpy().tolist()
    assert not drawn.isin(LABELS).any(axis=None)
    assert sample(FRAME, 10, show_guess=True)["model_label"].tolist() == expected["label"].tolist()


def test_a_larger_sample_begins_with_the_smaller_and_another_seed_differs():
    small, large = sample(FRAME, 10, by="outlet"), sample(FRAME, 40, by="outlet")
    assert small.equals(large.head(len(small)))
    assert set(sample(FRAME, 10, by="outlet", seed=1)["id"]) != set(small["id"])
    for drawn, expected in ((small, {"Herald": 5, "Post": 5}), (large, {"Herald": 25, "Post": 15})):
        assert Counter(drawn.drop_duplicates("id")["stratum"]) == expected
    assert dict(zip(small["stratum"], small["stratum_articles"], strict=True)) == {"Herald": 45, "Post": 15}


def test_every_article_has_the_same_chance():
    keys, strata = [f"a{n}" for n in range(20)], np.zeros(20, dtype=int)
    drawn = np.concatenate([draw(keys, strata, seed)[:5] for seed in range(400)])
    assert stats.chisquare(np.bincount(drawn, minlength=20)).pvalue > 0.01


def test_impossible_requests(caplog):
    for options, message in (
        ({"articles": 0}, "from 1 to 10,000"),
        ({"articles": 3, "by": "date:month"}, "cannot cover the 12 groups"),
        ({"articles": 3, "by": "outlets"}, "Did you mean 'outlet'"),
        ({"articles": 3, "by": "label"}, "unknown kept column 'label'"),
        ({"articles": 3, "by": "date:day"}, "unknown period 'day'"),
        ({"articles": 3, "output": "check.docx"}, "ends in .xlsx, .csv or .html"),
    ):
        with pytest.raises(ValueError, match=message):
            sample(FRAME, **options)
    assert sample(FRAME, 100)["id"].nunique() == 60
    assert "only 60 articles" in caplog.text


def test_text_stays_text_in_the_workbook_and_the_csv(tmp_path):
    texts = ["=HYPERLINK(A1)", "<r>a & <b</r>", "http://example.org", "bell\x07 _x0041_", "{=1}", "007"]
    frame = FRAME[FRAME["id"] == "a0"].head(len(texts)).assign(text=texts)
    for name in ("check.xlsx", "check.csv"):
        sample(frame, 1, output=tmp_path / name)
    workbook = openpyxl.load_workbook(tmp_path / "check.xlsx")
    cells = workbook["sentences"]["C"][1:]
    assert [unescape(cell.value) for cell in cells][:3] == texts[:3]
    assert {(cell.data_type, cell.hyperlink, cell.alignment.wrap_text) for cell in cells} == {("s", None, True)}
    (rule,) = workbook["sentences"].data_validations.dataValidation
    assert (rule.type, rule.formula1, str(rule.sqref)) == ("list", "labels!$A$2:$A$4", "D2:D7")
    assert [row for row in workbook["labels"].values if all(row)][1:] == codebook(LABELS)
    assert read_rows(tmp_path / "check.csv")[0]["text"] == "'=HYPERLINK(A1)"


def test_rows_are_tall_enough_for_their_text(tmp_path):
    sample(FRAME.assign(text="word " * 50), 1, output=tmp_path / "check.xlsx")
    assert openpyxl.load_workbook(tmp_path / "check.xlsx")["sentences"].row_dimensions[2].height == 45


def test_a_sentence_too_long_for_a_cell_leaves_no_workbook(tmp_path):
    with pytest.raises(ValueError, match="32,767 characters"):
        sample(FRAME.assign(text="x" * 40_000), 1, output=tmp_path / "check.xlsx")
    assert not list(tmp_path.iterdir())


def test_meanings_come_from_the_labels_or_from_a_model(tmp_path):
    assert all(map(all, codebook(["speech", "not_speech"])))
    assert codebook(["main_event", "joke"]) == [("main_event", "", ""), ("joke", "", "")]
    (tmp_path / "config.json").write_text('{"tasks": [{"labels": ["joke"], "meanings": {"joke": "it is funny"}}]}')
    assert codebook(["joke"], tmp_path) == [("joke", "it is funny", "")]
