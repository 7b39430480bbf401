import base64
import html
import re
from itertools import combinations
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
    assert table[["low", "high"]].isna().all(axis=None)
    assert "have no interval" in caplog.text


def test_a_lower_confidence_narrows_the_intervals():
    table, narrower = (shares(FRAME, checked=CHECKED, confidence=level) for level in (0.95, 0.8))
    assert ((table["low"] < narrower["low"]) & (narrower["high"] < table["high"])).all()


def test_the_correction_removes_the_bias():
    model, corrected, truth = (
        shares(FRAME).iloc[0],
        shares(FRAME, checked=CHECKED).iloc[0],
        ARCHIVE.true_share(LABELS[0]),
    )
    assert model["share"] < corrected["low"] < truth < corrected["high"]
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


def test_an_unchecked_stratum_is_reported(caplog):
    assert set(shares(FRAME, checked=CHECKED[CHECKED["stratum"] == "Post"])["method"]) == {"model"}
    assert "Not corrected, since some strata have no checked article" in caplog.text
    grown = pd.concat([FRAME, FRAME.head(40).assign(id=FRAME["id"].head(40) + "+", outlet="Star", text="")])
    before, after = (shares(frame, checked=CHECKED) for frame in (FRAME, grown))
    assert (after["high"] - after["low"] > before["high"] - before["low"] + 0.003).all()
    assert "Corrected with wider intervals" in caplog.text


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
    gaps = pd.DataFrame(table.attrs["differences"])
    assert gaps.equals(pd.DataFrame(shares(FRAME, by="outlet", compare="Post,Herald").attrs["differences"]))
    assert gaps[["low", "high"]].isna().all(axis=None)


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


def test_one_coders_saves_are_joined_and_the_later_label_wins():
    early = CHECKED.assign(checked_label="evaluation", coder="First", checked_at="2030-01-01T09:00:00Z").head(300)
    late = CHECKED.assign(coder=["first ", *[""] * (len(CHECKED) - 1)], checked_at="2030-01-01T10:00:00Z")
    for saves in ([late, early], [early.assign(checked_at=""), late], [CHECKED.head(300), CHECKED]):
        table = shares(FRAME, checked=saves)
        pd.testing.assert_frame_equal(table, shares(FRAME, checked=CHECKED))
        assert (len(table.attrs["agreement"]), "Between coders" in table.attrs["method"]) == (1, False)
    two = shares(FRAME, checked=[CHECKED.assign(coder=name) for name in ("First", "Second")]).attrs["agreement"]
    assert [two[-1][key] for key in ("first", "second", "kappa")] == ["First", "Second", 1]


def test_coders_who_split_the_sample_give_the_same_shares():
    halves = [CHECKED.assign(checked_label=CHECKED["checked_label"][start::2]) for start in (0, 1)]
    pd.testing.assert_frame_equal(shares(FRAME, checked=halves), shares(FRAME, checked=CHECKED))


def test_missing_values_and_clashing_names_keep_their_groups(caplog):
    frame = FRAME.assign(method=FRAME["outlet"].map({"Post": 2.0}), date=FRAME["date"].where(FRAME["id"] != "a1"))
    assert shares(frame, by="method")["article_method"].unique().tolist() == ["2", "(missing)"]
    assert shares(frame, by="date:year").iloc[-1, :3].tolist() == ["(missing)", "evaluation", 1]
    assert "Articles with no date are grouped under (missing) (1)" in caplog.text


def test_spellings_of_a_group_and_of_the_header(tmp_path, caplog):
    frame = FRAME.head(200).assign(outlet=FRAME["id"].map({"a0": "Café", "a1": "Cafe\u0301"}).fillna("CAFÉ"))
    frame.rename(columns=lambda name: name.replace("_", " ").upper()).to_csv(tmp_path / "roles.csv", index=False)
    table = shares(tmp_path / "roles.csv", by="outlet")
    pd.testing.assert_frame_equal(table, shares(frame, by="outlet"))
    assert table.loc[table["outlet"] == "Café", "articles"].tolist() == [2, 2, 2]
    assert "outlet has both 'CAFÉ' and 'Café'" in caplog.text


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
    images = [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall('src="[^,]*,([^"]*)"', page)]
    texts = ["".join(image.itertext()) for image in images[:: len(LABELS)]]
    assert all(word in text for word, text in zip(("2021", "=<script>$x$", "4th"), texts, strict=True))
    assert ("<script" in page, "random sample of 120 articles" in page) == (False, True)
    assert f">{100 * table['share'][0]:.1f}<" in page


def test_the_report_describes_and_lists_all_that_it_charts(tmp_path):
    pytest.importorskip("matplotlib")
    few = CHECKED[CHECKED["id"].isin(CHECKED["id"].unique()[:12])]
    table = shares(FRAME, by="date:quarter", checked=few, model="Roles 2", output=tmp_path / "shares.html")
    page = (tmp_path / "shares.html").read_text(encoding="utf-8")
    (method,) = re.findall('id="method">(.*)</p>', page)
    assert set(table["method"]) == {"model"}
    for words in ("classifier 'Roles 2' gave", "Shares were corrected", "12 of the 12 groups reported had too few"):
        assert words in html.unescape(method)
    assert f">{re.findall('micro F1 was ([^,]*)', method)[0]}<" in page
    for by in ("sentence:fifth", None):
        assert all(f">{100 * high:.1f}<" in page for high in shares(FRAME, by=by, checked=few)["high"])
    assert "sample of 0" not in shares(FRAME, checked=CHECKED.head(1)).attrs["method"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "html"])
def test_every_output_has_the_cautions_and_all_pairs(tmp_path, suffix):
    pytest.importorskip("matplotlib")
    frame = FRAME.assign(year=FRAME["date"].str[:4])
    options = {"by": "year", "checked": CHECKED.iloc[:-1], "merge": {"rest": LABELS}, "compare": "all"}
    found = shares(frame, **options, output=(path := tmp_path / f"shares.{suffix}")).attrs
    assert [(row["first"], row["second"]) for row in found["differences"]] == list(
        combinations(("2020", "2021", "2022"), 2)
    )
    if suffix == "xlsx":
        written = str([list(sheet.values) for sheet in openpyxl.load_workbook(path)])
    else:
        written = html.unescape("".join(file.read_text(encoding="utf-8") for file in tmp_path.iterdir()))
    assert "second" in written
    assert found["cautions"]
    assert all(caution in written for caution in found["cautions"])
