"""Tables of labels from any source: with gaps, without probabilities, and of whole documents or pairs."""

import re

import numpy as np
import pandas as pd
import pytest

from discourse_hf import sample, shares, to_frame

from .archives import LABELS, make_archive

ARCHIVE = make_archive(300)
FRAME = to_frame(ARCHIVE.articles)
TABLE = FRAME[["id", "sentence", "text", "outlet", "label"]]
TRUTH = FRAME["text"].map(lambda text: ARCHIVE.truth[text][0])
REFUSAL = "I cannot help with that, sorry."


@pytest.fixture
def book(tmp_path):
    (path := tmp_path / "codebook.yaml").write_text(f"labels: {LABELS}")
    return path


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
def test_missing_and_unknown_labels_are_counted_and_stay_in_a_corrected_share(tmp_path, book, suffix):
    # The labeller refuses half of the evaluations, so leaving its gaps out would bias the shares.
    is_missing, is_refused = (TRUTH == "evaluation") & (TABLE.index % 2 == 0), TABLE.index.isin([3, 5])
    table = TABLE.assign(label=TABLE["label"].mask(is_missing).mask(is_refused, REFUSAL))
    writers = {".csv": table.to_csv, ".parquet": table.to_parquet}
    path = tmp_path / f"labels{suffix}"
    writers[suffix](path, index=False) if suffix in writers else table.to_json(path, orient="records", lines=True)

    counted = shares(path, labels=book)
    usable = table["label"][~is_missing & ~is_refused]
    assert counted["share"].tolist() == pytest.approx(usable.value_counts(normalize=True)[LABELS].tolist())
    assert counted[["sentences", "unlabelled"]].iloc[0].tolist() == [len(table), len(table) - len(usable)]
    missing, unknown = counted.attrs["cautions"][1:]
    assert f"without a label: {(is_missing & ~is_refused).sum()} of 2,097 (first at {path}" in missing
    assert re.search(rf"unknown label.*: 2 of 2,097 \(first at .* [45]: '{REFUSAL}'\)", unknown)

    checked = ARCHIVE.coded(sample(path, sentences=900, labels=book))
    corrected, truth = shares(path, checked=checked), TRUTH.value_counts(normalize=True)[LABELS].to_numpy()
    assert corrected["label"].tolist() == LABELS
    assert ((corrected["low"] < truth) & (truth < corrected["high"])).all()
    assert counted["share"][2] < corrected["low"][2]
    assert f"no usable label to {len(table) - len(usable)} of them" in corrected.attrs["method"]


def test_a_row_with_scores_may_lack_its_prediction():
    frame = FRAME.copy()
    frame.loc[3, [name for name in frame if name.startswith(("label", "score"))]] = None
    table = shares(frame, checked=ARCHIVE.coded(sample(frame, sentences=300)))
    assert (table["unlabelled"][0], table["share"].sum()) == (1, pytest.approx(1, abs=1e-4))
    assert "without a label: 1 of 2,097 (first at the frame, row 4)" in table.attrs["cautions"][0]


def test_an_unlabelled_sentence_is_not_one_to_which_no_label_applies():
    rows = {"id": "a", "sentence": [1, 2, 3, 4], "labels": ["x|y", "", "", "none"], "unlabelled": [0, 0, 1, 0]}
    assert shares(pd.DataFrame(rows))["share"].tolist() == pytest.approx([1 / 3, 1 / 3])


def test_a_table_of_another_scheme_or_without_any_label_is_refused(book):
    with pytest.raises(ValueError, match=r"row 1: 'lede' is not among the labels .* 2,096 more rows"):
        shares(TABLE.assign(label="lede"), labels=book)
    with pytest.raises(ValueError, match="has no label in its column label"):
        shares(TABLE.assign(label=""))


def test_a_label_for_each_whole_document(book, tmp_path):
    documents = TABLE.drop(columns="sentence").assign(id=TABLE.index, text=TABLE["text"] + " It goes on. And on.")
    drawn = sample(documents, 400, labels=book, by="outlet", output=tmp_path / "check.html")
    assert (len(drawn), "(200 documents)" in drawn.attrs["forecast"][0]) == (400, True)
    checked = drawn.assign(checked_label=TRUTH[drawn["id"].astype(int)].to_numpy())
    table, truth = shares(documents, checked=checked), TRUTH.value_counts(normalize=True)[LABELS].to_numpy()
    assert ((table["low"] < truth) & (truth < table["high"])).all()
    assert "A document classifier gave each of 2,097 documents one of 3" in table.attrs["method"]
    assert not re.search("sentence|article", table.attrs["method"])

    own = shares(documents, checked=checked[["id", "checked_label"]], design="articles:outlet", labels=book)
    pd.testing.assert_frame_equal(own, table)
    with pytest.raises(ValueError, match="each row is a document, but the id 'a0' has several rows"):
        shares(TABLE.drop(columns="sentence"))


def test_articles_with_a_column_label_of_their_own_are_still_split(book):
    articles = pd.DataFrame({"id": ["a", "b"], "text": "It rained. The dam held.", "label": "sports"})
    assert len(sample(articles, 2, labels=book)) == 4


def test_pairs_are_called_pairs():
    pairs = FRAME.rename(columns={"text": "arg1"}).assign(arg2="So it goes.")
    drawn = sample(pairs, sentences=100)
    method = shares(pairs, checked=drawn.assign(checked_label=drawn["drawn"].map({True: LABELS[0]}))).attrs["method"]
    assert method.startswith("A relation classifier gave each of 2,097 pairs in 300 articles")
    assert "sentence" not in method + " ".join(drawn.attrs["forecast"])


@pytest.mark.parametrize("kept", [0.4, 0.7])
@pytest.mark.parametrize("size", [{"sentences": 500}, {"articles": 60}])
def test_the_forecast_holds_for_labels_that_gather_in_articles(size, kept):
    random = np.random.default_rng(0)
    truth = np.concatenate([random.choice(LABELS, 12, p=random.dirichlet([0.2] * 3)) for _ in range(600)])
    guesses = np.where(random.random(len(truth)) < kept, truth, random.permutation(truth))
    rows = np.arange(len(truth))
    table = pd.DataFrame({"id": rows // 12, "sentence": rows % 12 + 1, "text": rows.astype(str), "label": guesses})
    drawn = sample(table, **size)
    checked = drawn.assign(checked_label=np.where(drawn["drawn"], truth[drawn["text"].astype(int)], ""))
    found = shares(table, checked=checked)
    forecast = float(re.findall("about (.*) points wide", drawn.attrs["forecast"][0])[0])
    assert 0.45 * forecast < 100 * (found["high"] - found["low"]).mean() < 1.1 * forecast


TEXTS = {
    "en": "The council closed the old bridge on Monday because the river had risen {} feet overnight.",
    "de": "Die Stadt hat die alte Brücke am Montag gesperrt, weil der Fluss über Nacht um {} Meter gestiegen war.",
}


def test_untagged_articles_are_drawn_by_their_detected_language(book):
    languages = ["en", "en", "de"] * 20 + ["und"]
    texts = [TEXTS.get(language, "Photo {}.").format(number) for number, language in enumerate(languages)]
    articles = pd.DataFrame({"id": range(len(texts)), "text": texts})
    drawn = sample(articles, 30, by="language", labels=book)
    assert drawn.groupby("stratum")["stratum_articles"].agg(["size", "first"]).to_numpy().tolist() == [
        [15, 20],
        [15, 41],
    ]
    # A multilingual model cannot tell the language of the short text, and an English one calls it English.
    for last in ("und", "en"):
        tagged = articles.assign(sentence=1, label=LABELS[0], language=[*languages[:-1], last])
        files = [
            one.assign(checked_label=LABELS[0])
            for one in (drawn, sample(tagged, 9, by="language", labels=book, seed=1))
        ]
        table = shares(tagged, by="language", checked=files)
        assert {*table.loc[table["language"] != "und", "method"]} == {"corrected"}
    own = sample(articles.assign(language=["x", "y"] * 30 + ["x"]), 4, by="language", labels=book)
    assert {*own["stratum"]} == {"x", "y"}


@pytest.mark.parametrize(("in_archive", "in_sample"), [("7.0", "7"), ("7", "7.0")])
def test_an_id_that_gained_a_decimal_point_in_one_file_is_named_as_the_cause(in_archive, in_sample):
    documents = pd.DataFrame({"id": [in_archive, "x"], "label": LABELS[:2]})
    checked = pd.DataFrame({"id": [in_sample], "checked_label": LABELS[:1]})
    with pytest.raises(ValueError, match=f"no article '{in_sample}', but it has '{in_archive}'"):
        shares(documents, checked=checked, design="articles")
