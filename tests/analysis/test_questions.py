"""Each question against the true labels: exactly where all is checked, and within its interval from a sample."""

import numpy as np
import pandas as pd
import pytest

from discourse_hf import sample, shares, to_frame
from discourse_hf.results.checked import read_checked
from discourse_hf.results.checked_labels import documents_in

from .archives import LABELS, make_archive

ARCHIVE = make_archive(300)
FRAME = to_frame(ARCHIVE.articles)
TRUTH = FRAME["text"].map(lambda text: ARCHIVE.truth[text][0])
QUOTED = pd.Series(np.random.default_rng(0).random(len(FRAME)) < np.where(TRUTH == "evaluation", 0.6, 0.1))
GUESSED = QUOTED ^ (FRAME.index % 9 == 0)
FRAME["speech.label"] = GUESSED.map({True: "quote", False: "own"})
FRAME["speech.score_quote"], FRAME["speech.score_own"] = 0.1 + 0.8 * GUESSED, 0.9 - 0.8 * GUESSED
SPEECH = QUOTED.map({True: "quote", False: "own"})
THIRD = ((FRAME["sentence"] - 0.5) / FRAME.groupby("id")["text"].transform("size") * 3).astype(int)


def coded(count):
    drawn = ARCHIVE.coded(sample(FRAME, sentences=count, cross="speech", by="outlet"))
    speech = drawn["text"].map(dict(zip(FRAME["text"], SPEECH, strict=True))).where(drawn["drawn"], "")
    return drawn.assign(**{"speech.checked_label": speech})


EVERYTHING, SOME = coded(len(FRAME)), coded(700)
NEWS = {"news": ["Main event", "current_context"]}


@pytest.mark.parametrize(
    ("options", "outcome", "groups"),
    [
        ({"merge": NEWS}, TRUTH.replace(LABELS[:2], "news"), []),
        ({"without": "main_event", "by": "outlet"}, TRUTH.where(TRUTH != "main_event"), [FRAME["outlet"]]),
        ({"cross": "speech"}, TRUTH + " & " + SPEECH, []),
        ({"cross": "speech", "without": "quote"}, (TRUTH + " & own").where(~QUOTED), []),
        ({"task": "speech"}, SPEECH, []),
        ({"by": "outlet,sentence:third"}, TRUTH, [FRAME["outlet"], THIRD]),
    ],
)
def test_a_question_is_answered_as_the_true_labels_answer_it(options, outcome, groups):
    exact, table = (shares(FRAME, checked=checked, **options) for checked in (EVERYTHING, SOME))
    counts = pd.crosstab(groups or np.zeros(len(outcome)), outcome, normalize="index")
    truth = counts[exact["label"].unique()].to_numpy().ravel()
    assert exact["share"].tolist() == pytest.approx(truth)
    assert ((table["low"] < truth) & (truth < table["high"])).mean() > 0.85
    assert table["share"].sum() == pytest.approx(len(counts), abs=1e-4)


def test_a_kept_column_may_change_within_an_article():
    by_column = shares(FRAME.assign(part=THIRD), by="part", checked=SOME, compare="all")
    by_place = shares(FRAME, by="sentence:third", checked=SOME, compare="sentence:third")
    pd.testing.assert_frame_equal(by_column.iloc[:, 1:], by_place.iloc[:, 1:])
    assert by_place["sentence:third"].unique().tolist() == ["1st third", "2nd third", "3rd third"]
    assert len(by_place.attrs["differences"]) == 3 * len(LABELS)


def test_a_group_whose_sentences_are_all_left_out_has_no_share():
    table = shares(FRAME.assign(kind=FRAME["label"]), by="kind", without="evaluation")
    assert table["share"].isna().equals(table["kind"] == "evaluation")


def test_labels_of_a_multilabel_head_are_merged_as_any_of_them():
    archive = make_archive(40, multilabel=True)
    frame = to_frame(archive.articles)
    table = shares(frame, checked=archive.coded(sample(frame, 40)), merge=NEWS, without="evaluation")
    kept = [labels for labels in archive.truth.values() if "evaluation" not in labels]
    assert table["share"].tolist() == pytest.approx([np.mean(list(map(bool, kept)))])


def test_the_rows_for_a_regression_are_the_true_shares_or_add_up_to_the_corrected_ones():
    exact, table = (shares(FRAME, checked=checked, per_article=True, by="outlet") for checked in (EVERYTHING, SOME))
    assert list(table) == ["id", "outlet", "cluster", "sentences", *(f"share_{label}" for label in LABELS)]
    np.testing.assert_allclose(
        exact.iloc[:, 4:], pd.crosstab(FRAME["id"], TRUTH, normalize="index").loc[exact["id"], LABELS], atol=1e-6
    )
    mean = np.average(table.iloc[:, 4:], 0, table["sentences"])
    assert mean == pytest.approx(shares(FRAME, checked=SOME)["share"].to_numpy())


def test_labels_from_another_source_need_no_probabilities(tmp_path):
    given = FRAME["label"].replace("main_event", "evaluation").str.replace("_", " ").str.title()
    FRAME[["id", "sentence", "text", "outlet"]].assign(label=given).to_csv(path := tmp_path / "labels.csv", index=False)
    assert shares(path)["label"].tolist() == ["current_context", "evaluation"]
    (book := tmp_path / "codebook.yaml").write_text(f"labels: {LABELS}")
    table = shares(path, checked=ARCHIVE.coded(sample(path, sentences=700, labels=book)))
    truth = TRUTH.value_counts(normalize=True)[table["label"]].to_numpy()
    assert (len(table), (table["low"] < truth).all(), (truth < table["high"]).all()) == (3, True, True)


def test_a_crossed_head_has_its_own_column_and_trains_by_itself(tmp_path):
    sample(FRAME, sentences=20, cross="speech", show_guess=True, output=tmp_path / "check.xlsx")
    names = list(pd.read_excel(tmp_path / "check.xlsx"))[4:8]
    assert names == ["checked_label", "speech.checked_label", "model_label", "speech.model_label"]
    given = {
        label
        for row in documents_in([read_checked(SOME)], "speech")
        for labels in row["labels"]
        for label in labels or ()
    }
    assert given == {"quote", "own"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"merge": {"news": "main_evnt"}}, "--merge news: unknown label 'main_evnt'. Did you mean 'main_event'"),
        ({"merge": {"evaluation": "main_event"}}, "a label of that name already"),
        ({"merge": {"both": "evaluation,quote"}, "cross": "speech"}, "labels of one head"),
        ({"without": LABELS}, "leaves no label"),
        ({"by": "sentence:thirds"}, "Did you mean 'third'"),
        ({"task": "speech", "cross": "speech"}, "crossed with itself"),
        ({"cross": "speech", "checked": SOME.drop(columns="speech.checked_label")}, "no labels for the head speech"),
        ({"per_article": True}, "needs a checked sample"),
        ({"per_article": True, "without": "evaluation"}, "Leave out --without"),
        ({"design": "easy"}, "--design is articles or sentences"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        shares(FRAME, **options)
