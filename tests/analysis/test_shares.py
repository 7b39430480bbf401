import base64
import re
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score

from discourse_hf import sample, shares, to_frame

from .archives import LABELS, make_archive

ARCHIVE = make_archive(1200)
FRAME = to_frame(ARCHIVE.articles)
CHECKED = ARCHIVE.coded(sample(FRAME, 120, by="outlet"))


def test_the_models_shares_count_its_labels_and_say_so(caplog):
    table = shares(FRAME, by="outlet,date:year")
    assert list(table) == ["outlet", "date:year", "label", "articles", "sentences", "share", "low", "high", "method"]
    for (outlet, year), rows in FRAME.groupby(["outlet", FRAME["date"].str[:4]]):
        own = table[(table["outlet"] == outlet) & (table["date:year"] == year)]
        assert own["share"].tolist() == pytest.approx([rows["label"].eq(label).mean() for label in LABELS])
        assert own[["articles", "sentences", "method"]].iloc[0].tolist() == [rows["id"].nunique(), len(rows), "model"]
    assert "leave out the model's bias" in caplog.text
    narrower = shares(FRAME, by="outlet,date:year", confidence=0.8)
    assert ((table["low"] < narrower["low"]) & (narrower["high"] < table["high"])).all()


def test_the_correction_removes_the_bias():
    model, corrected, truth = (
        shares(FRAME).iloc[0],
        shares(FRAME, checked=CHECKED).iloc[0],
        ARCHIVE.true_share(LABELS[0]),
    )
    assert model["high"] < corrected["low"] < truth < corrected["high"]
    assert corrected["method"] == "corrected"


def test_strata_are_weighted_by_their_finished_articles():
    """With constant probabilities the estimate is the weighted sample's, which can be worked out directly."""
    frame = FRAME.assign(**{f"score_{label}": 1 / 3 for label in LABELS})
    dropped = CHECKED.loc[CHECKED["stratum"] == "Post", "id"].unique()[20:]
    done = CHECKED[~CHECKED["id"].isin(dropped)]
    weights = done["stratum"].map({"Herald": 900 / 60, "Post": 300 / 20})
    half = CHECKED.assign(checked_label=done["checked_label"])
    for checked, rows, w in ((half, done, weights), (CHECKED, CHECKED, CHECKED["stratum_articles"])):
        expected = [np.average(rows["checked_label"] == label, weights=w) for label in LABELS]
        assert shares(frame, checked=checked)["share"].tolist() == pytest.approx(expected)


def test_a_group_uses_only_its_own_articles(caplog):
    post = CHECKED["stratum"] == "Post"
    few = CHECKED[~post | CHECKED["id"].isin(CHECKED["id"][post].unique()[:9])]
    full, table = shares(FRAME, by="outlet", checked=CHECKED), shares(FRAME, by="outlet", checked=few)
    pd.testing.assert_frame_equal(table.head(3), full.head(3))
    pd.testing.assert_frame_equal(table.tail(3), shares(FRAME, by="outlet").tail(3))
    assert "Too few checked articles to correct 1 of 2 groups, which need 10 each: Post (9 checked)" in caplog.text


def test_an_unchecked_stratum_and_a_changed_archive_are_reported(caplog):
    assert set(shares(FRAME, checked=CHECKED[CHECKED["stratum"] == "Post"])["method"]) == {"model"}
    assert "Not corrected, since some strata of the sample have no checked article" in caplog.text
    assert "was drawn from" not in caplog.text
    shares(pd.concat([FRAME, FRAME.assign(id=FRAME["id"] + "+")]), checked=CHECKED)
    assert re.search("drawn from (900|300) articles, and the frame now has (1800|600)", caplog.text)


def test_two_groups_are_compared_within_each_year():
    table = shares(FRAME, by="outlet,date:year", checked=CHECKED, compare="Post, Herald")
    gaps = pd.DataFrame(table.attrs["differences"])
    post, herald = (table[table["outlet"] == outlet]["share"].to_numpy() for outlet in ("Post", "Herald"))
    assert gaps["difference"].tolist() == pytest.approx(post - herald)
    assert (gaps.loc[gaps["label"] == "evaluation", "low"] > 0).all()
    for compare, message in (
        ("Post,Herold", "Did you mean 'Herald'"),
        ("Post", "two values"),
        ("Post,2020", "columns"),
    ):
        with pytest.raises(ValueError, match=message):
            shares(FRAME, by="outlet,date:year", compare=compare)


def test_a_corrected_share_is_not_compared_with_an_uncorrected_one():
    table = shares(FRAME, by="outlet", checked=CHECKED[CHECKED["stratum"] == "Post"], compare=["Post", "Herald"])
    assert table.attrs["differences"] == shares(FRAME, by="outlet", compare="Post,Herald").attrs["differences"]


def test_agreement_with_the_tagger_and_between_coders():
    first = CHECKED["checked_label"]
    second = first.where(CHECKED["sentence"] != 2, "evaluation")
    coders = [CHECKED, CHECKED.assign(checked_label=second)]
    table = shares(FRAME, checked=coders)
    guess = CHECKED.merge(FRAME, on=["id", "sentence"])["label"]
    for row, pair in zip(table.attrs["agreement"], [(guess, first), (guess, second), (first, second)], strict=True):
        expected = [f1_score(*pair, average="micro"), f1_score(*pair, average="macro"), cohen_kappa_score(*pair)]
        assert [row["micro_f1"], row["macro_f1"], row["kappa"]] == pytest.approx(expected)
    alone = [shares(FRAME, checked=coder)["share"][2] for coder in coders]
    assert table["share"][2] == pytest.approx(np.mean(alone), abs=0.002)
    assert f"Between coders, Cohen's kappa was {cohen_kappa_score(first, second):.2f}" in table.attrs["method"]


def test_coders_who_split_the_sample_give_the_same_shares():
    halves = [CHECKED.assign(checked_label=CHECKED["checked_label"][start::2]) for start in (0, 1)]
    pd.testing.assert_frame_equal(shares(FRAME, checked=halves), shares(FRAME, checked=CHECKED))


def test_missing_values_and_clashing_names_keep_their_groups(caplog):
    frame = FRAME.assign(method=FRAME["outlet"].map({"Post": 2.0}), date=FRAME["date"].where(FRAME["id"] != "a1"))
    assert shares(frame, by="method")["article_method"].unique().tolist() == ["2", "(missing)"]
    assert shares(frame, by="date:year").iloc[-1, :3].tolist() == ["(missing)", "evaluation", 1]
    assert "articles with no date are grouped under (missing) (1)" in caplog.text


def test_spellings_of_a_group_and_of_the_header(tmp_path, caplog):
    frame = FRAME.head(200).assign(outlet=FRAME["id"].map({"a0": "Café", "a1": "Cafe\u0301"}).fillna("CAFÉ"))
    frame.rename(columns=lambda name: name.replace("_", " ").upper()).to_csv(tmp_path / "roles.csv", index=False)
    table = shares(tmp_path / "roles.csv", by="outlet")
    pd.testing.assert_frame_equal(table, shares(frame, by="outlet"))
    assert table.loc[table["outlet"] == "Café", "articles"].tolist() == [2, 2, 2]
    assert "outlet has both 'Café' and 'CAFÉ'" in caplog.text


def test_the_workbook_and_the_report_hold_the_findings_and_keep_text_as_text(tmp_path):
    pytest.importorskip("matplotlib")
    name = "=<script>$x$\x1b"
    frame = FRAME.replace({"outlet": {"Post": name}})
    options = {"by": "outlet,date:year", "checked": CHECKED, "compare": [name, "Herald"]}
    table = shares(frame, **options, output=tmp_path / "shares.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "shares.xlsx")
    assert workbook.sheetnames == ["shares", "differences", "agreement", "notes"]
    assert {cell.data_type for cell in workbook["shares"]["A"]} == {"s"}
    assert [cell.value for cell in workbook["shares"]["F"][1:]] == table["share"].round(6).tolist()

    shares(frame, **options, output=tmp_path / "shares.html")
    page = (tmp_path / "shares.html").read_text(encoding="utf-8")
    images = [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall('base64,([^"]*)"', page)]
    texts = ["".join(image.itertext()) for image in images[:: len(LABELS)]]
    assert all(word in text for word, text in zip(("2021", "=<script>$x$", "fourth"), texts, strict=True))
    assert ("<script" in page, "random sample of 120 articles" in page) == (False, True)
    assert f">{100 * table['share'][0]:.1f}<" in page
