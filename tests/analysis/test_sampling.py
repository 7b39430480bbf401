import re
from collections import Counter

import numpy as np
import openpyxl
import pytest
from openpyxl.utils.escape import unescape
from scipy import stats

from discourse_hf import sample, shares, to_frame
from discourse_hf.analysis.drawing.random_draw import (
    draw_order,
    inclusion_rate,
    random_keys,
    sampling_sizes,
    sentence_weight,
    spaced_sentences,
)
from discourse_hf.results.checked import read_checked
from discourse_hf.results.checked_labels import documents_in
from discourse_hf.results.meanings import default_codebook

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
    drawn = np.concatenate([draw_order(random_keys(keys, seed), strata, 1)[0][:5] for seed in range(400)])
    assert stats.chisquare(np.bincount(drawn, minlength=20)).pvalue > 0.01


@pytest.mark.parametrize("count", [1, 52, 200, 380, len(FRAME)])
def test_just_so_many_sentences_are_drawn_within_whole_articles(count):
    drawn = sample(FRAME, sentences=count)
    by_article = drawn.groupby("id")["drawn"]
    assert drawn["drawn"].sum() == count
    assert by_article.size().equals(FRAME.groupby("id")["text"].size()[drawn["id"].unique()].sort_index())
    assert by_article.sum().max() == min(count, 5) or drawn["id"].nunique() == 60


def test_more_sentences_begin_with_the_fewer():
    small, large = (sample(FRAME, sentences=count, by="outlet") for count in (52, 120))
    assert small["text"].equals(large["text"].head(len(small)))
    assert large["drawn"].head(len(small))[small["drawn"]].all()


def test_the_weights_make_every_sentence_count_once_on_average():
    lengths, random = np.array([1, 3, 5, 6, 7, 9, 12, 14, 20, 60] * 8), np.random.default_rng(0)
    sizes, totals = sampling_sizes(lengths, 5), np.zeros((len(lengths), 60))
    factor = inclusion_rate(sizes, 30)
    assert np.minimum(1, factor * sizes).sum() == pytest.approx(30)
    for _ in range(400):
        for article in draw_order(random.random(len(lengths)), np.zeros_like(lengths), sizes)[0][:30]:
            places = spaced_sentences(lengths[article], 5, random.random())
            totals[article, places] += sentence_weight(factor, lengths[article], 5, len(places)) / 400
    means = totals.reshape(8, 10, 60).mean(0)[np.arange(60) < lengths[:10, None]]
    assert means == pytest.approx(1, abs=0.2)
    assert means.mean() == pytest.approx(1, abs=0.01)


def test_the_forecast_is_near_the_widths_found_and_names_what_the_design_lacks():
    archive = make_archive(600)
    frame = to_frame(archive.articles)
    drawn = sample(frame, sentences=800, by="outlet", detect=15)
    table = shares(frame, by="outlet", checked=archive.coded(drawn))
    widths = (100 * (table["high"] - table["low"])).groupby(table["outlet"]).mean()
    *lines, _, power = drawn.attrs["forecast"]
    assert [float(re.findall("about (.*) points", line)[0]) for line in lines] == pytest.approx(
        widths.tolist(), rel=0.3
    )
    found, needed = map(float, re.findall(r"difference of (\S+) points.* about (\d+) sentences a group", power)[0])
    assert needed == pytest.approx(400 * (found / 15) ** 2, rel=0.25)

    numbers = frame["id"].str[1:].astype(int)
    frame["outlet"] = (numbers % 49).where(numbers > 400, 49)
    drawn = sample(frame, 100, by="outlet")
    said, table = " ".join(drawn.attrs["forecast"]), shares(frame, checked=archive.coded(drawn))
    assert ("50 of 50 groups get fewer than the 10" in said, "size will be 2 articles" in said) == (True, True)
    assert "a very small effective sample size" in table.attrs["cautions"][0]


def test_sentences_picked_for_training_are_close_calls_train_and_correct_nothing():
    frame = FRAME.assign(trained_on=FRAME["outlet"].eq("Post").astype(int))
    repeated = frame["sentence"] == 2
    frame.loc[repeated, ["text", *(f"score_{label}" for label in LABELS)]] = ["Sign up.", 0.34, 0.33, 0.33]
    drawn = sample(frame, sentences=30, for_training=True)
    picked = drawn[drawn["drawn"]].merge(frame, on=["id", "sentence", "text"])
    assert (len(picked), picked["text"].is_unique, set(picked["outlet"])) == (30, True, {"Herald"})
    assert picked["score"].mean() < frame["score"].quantile(0.25)
    checked = drawn.assign(checked_label=drawn["drawn"].map({True: "evaluation", False: ""}))
    assert sum(bool(labels) for row in documents_in([read_checked(checked)]) for labels in row["labels"]) == 30
    with pytest.raises(ValueError, match="picked for training, so it is no random sample"):
        shares(frame, checked=checked)
    with pytest.raises(ValueError, match="needs a first model's probabilities"):
        sample(frame[["id", "sentence", "text", "label"]], sentences=30, for_training=True)


def test_impossible_requests(caplog):
    for options, message in (
        ({"articles": 0}, "from 1 to 10,000"),
        ({"sentences": 50_001}, "from 1 to 50,000"),
        ({}, "either --sentences"),
        ({"articles": 3, "sentences": 30}, "either --sentences"),
        ({"sentences": 30, "by": "sentence:half"}, "changes within the article 'a0'"),
        ({"articles": 3, "for_training": True}, "Give --sentences"),
        ({"sentences": 30, "cross": "speech"}, "no columns for a task 'speech'"),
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
    book = default_codebook(LABELS)
    (rule,) = workbook["sentences"].data_validations.dataValidation
    assert (rule.type, rule.formula1, str(rule.sqref)) == ("list", "labels!$A$2:$A$4", "E2:E7")
    assert [row for row in workbook["labels"].values if all(row)][1:] == [
        (label, book.meanings[label], *book.examples[label]) for label in LABELS
    ]
    assert read_rows(tmp_path / "check.csv")[0]["text"] == "'=HYPERLINK(A1)"


def test_rows_are_tall_enough_for_their_text(tmp_path):
    sample(FRAME.assign(text="word " * 50), 1, output=tmp_path / "check.xlsx")
    assert openpyxl.load_workbook(tmp_path / "check.xlsx")["sentences"].row_dimensions[2].height == 45


def test_a_sentence_too_long_for_a_cell_leaves_no_workbook(tmp_path):
    with pytest.raises(ValueError, match="32,767 characters"):
        sample(FRAME.assign(text="x" * 40_000), 1, output=tmp_path / "check.xlsx")
    assert not list(tmp_path.iterdir())


def test_meanings_come_from_the_labels_or_from_a_model(tmp_path):
    book = default_codebook(["speech", "not_speech"])
    assert (*book.meanings,) == (*book.examples,) == book.labels
    assert default_codebook(["main_event", "joke"]).meanings == {}
    (tmp_path / "config.json").write_text('{"tasks": [{"labels": ["joke"], "meanings": {"joke": "it is funny"}}]}')
    assert default_codebook(["joke"], tmp_path).meanings == {"joke": "it is funny"}
