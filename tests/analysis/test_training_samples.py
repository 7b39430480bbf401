"""Shares of an archive from which the model has learnt."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from discourse_hf import sample, shares, to_frame

from .archives import LABELS, make_archive

ARCHIVE = make_archive(400)
FRAME = to_frame(ARCHIVE.articles)
TRUTH = FRAME["text"].map(lambda text: ARCHIVE.truth[text][0])
SCORES = [f"score_{label}" for label in LABELS]
FIGURES = ["share", "low", "high"]
FIRST = ARCHIVE.coded(sample(FRAME, sentences=200))
RELEASE = Path(__file__).parent / "release_samples"


def trained_on(ids, frame=FRAME):
    """Return the output of a model that has learnt these articles by heart."""
    learnt, truth = frame["id"].isin(ids), TRUTH[frame.index]
    scores = {f"score_{label}": frame[f"score_{label}"].mask(learnt, 1.0 * (truth == label)) for label in LABELS}
    return frame.assign(**scores, label=frame["label"].mask(learnt, truth), trained_on=learnt.astype(int))


def without_information(frame):
    return frame.assign(**dict.fromkeys(SCORES, 1 / 3))


def widths(table):
    return (table["high"] - table["low"]).to_numpy()


def test_training_articles_stay_in_their_groups_and_in_the_draw():
    tagged = trained_on(FRAME["id"][FRAME["outlet"] == "Post"])
    table = shares(tagged, by="outlet", checked=ARCHIVE.coded(sample(tagged, 400, by="outlet")))
    expected = [ARCHIVE.true_share(label, outlet=outlet) for outlet in ("Herald", "Post") for label in LABELS]
    assert table["share"].tolist() == pytest.approx(expected)
    assert table["articles"].tolist() == [300] * 3 + [100] * 3


def test_a_draw_after_training_is_independent_of_the_first_and_can_be_extended():
    tagged = trained_on(FIRST["id"])
    small, large = (sample(tagged, sentences=count) for count in (200, 400))
    assert len({*small["id"]} & {*FIRST["id"]}) < 12  # about 4 of 40 by chance
    assert small["text"].equals(large["text"].head(len(small)))
    assert small.equals(sample(tagged.sort_values(["id", "sentence"]), sentences=200))
    retrained = trained_on([*FIRST["id"], *small["id"]])
    assert len({*sample(retrained, sentences=200)["id"]} & {*small["id"]}) < 12


def test_a_sample_that_trained_the_model_counts_without_it():
    table = shares(trained_on(FIRST["id"]), checked=FIRST)
    pd.testing.assert_frame_equal(table, shares(without_information(FRAME), checked=FIRST))
    assert table.attrs["agreement"] == []
    assert "without its help" in table.attrs["cautions"][0]
    assert "the classifier's output was not used" in table.attrs["method"]
    assert "prediction-powered" not in table.attrs["method"]


def test_a_later_sample_gets_the_models_help_also_on_training_articles():
    tagged = trained_on(FRAME["id"])
    checked = ARCHIVE.coded(sample(tagged, sentences=200))
    table = shares(tagged, checked=checked)
    assert table["share"].tolist() == pytest.approx(list(map(ARCHIVE.true_share, LABELS)), abs=1e-6)
    assert not table.attrs["cautions"]


@pytest.mark.parametrize("by", [None, "outlet"])
def test_the_training_sample_and_a_later_one_combine(by):
    tagged = trained_on(FIRST["id"])
    later = ARCHIVE.coded(sample(tagged, sentences=200, by=by))
    both, *alone = (shares(tagged, checked=files) for files in ([FIRST, later], FIRST, later))
    assert all(widths(both).mean() < widths(table).mean() for table in alone)
    assert both["share"].sum() == pytest.approx(1, abs=1e-4)
    assert "entered the estimate without its predictions" in both.attrs["method"]
    unseen = later["drawn"] & ~later["id"].isin(FIRST["id"])
    assert both.attrs["agreement"][0]["sentences"] == unseen.sum()


def test_samples_with_different_strata_are_averaged_by_their_density():
    flat = without_information(FRAME)
    plain, by_outlet = ARCHIVE.coded(sample(flat, 40)), ARCHIVE.coded(sample(flat, 40, by="outlet", seed=1))
    rows = pd.concat([plain.assign(weight=400 / 40), by_outlet.assign(weight=by_outlet["stratum_articles"] / 20)])
    outlet = rows["id"].map(FRAME.groupby("id")["outlet"].first())
    plain_density, own_density = 40 / len(FRAME), 20 / outlet.map(FRAME["outlet"].value_counts())
    weights = rows["weight"] * np.where(rows["drawn_by"] == "", plain_density, own_density)
    weights /= plain_density + own_density
    expected = [np.average(rows["checked_label"] == label, weights=weights) for label in LABELS]
    assert shares(flat, checked=[plain, by_outlet])["share"].tolist() == pytest.approx(expected)


def test_what_a_model_says_of_its_training_articles_moves_no_share_of_their_sample():
    half = FIRST["id"].unique()[:20]
    tagged = trained_on(half)
    wrong = tagged.assign(**{name: tagged[name].mask(tagged["id"].isin(half), 0.5) for name in SCORES})
    table = shares(tagged, checked=FIRST)
    pd.testing.assert_frame_equal(table, shares(wrong, checked=FIRST))
    assert widths(table).mean() < widths(shares(trained_on(FIRST["id"]), checked=FIRST)).mean()


def test_a_grown_archive_uses_the_model_for_its_new_articles_only():
    is_old = FRAME["id"].str[1:].astype(int) < 200
    first = ARCHIVE.coded(sample(FRAME[is_old], sentences=200))
    tagged = trained_on(first["id"])
    files = [first, ARCHIVE.coded(sample(tagged, sentences=200, after=first))]
    table = shares(tagged, checked=files)
    flat_old = tagged.assign(**{name: tagged[name].mask(is_old, 1 / 3) for name in SCORES})
    pd.testing.assert_frame_equal(table, shares(flat_old, checked=files))
    assert widths(table).mean() < widths(shares(without_information(tagged), checked=files)).mean()
    # In another order it is not known which articles are the new ones.
    shuffled = tagged.sort_values(["id", "sentence"])
    pd.testing.assert_frame_equal(shares(shuffled, checked=files), shares(without_information(tagged), checked=files))


@pytest.mark.slow
def test_picks_for_a_rare_label_bias_no_share():
    """The model has learnt the articles with the most main events, which the later samples must still stand for."""
    picked = (TRUTH == "main_event").groupby(FRAME["id"]).mean().nlargest(120).index
    tagged = trained_on(picked)
    tables = [shares(tagged, checked=ARCHIVE.coded(sample(tagged, sentences=300, seed=seed))) for seed in range(12)]
    share, low, high = np.array([table.loc[0, FIGURES] for table in tables], dtype=float).T
    truth = ARCHIVE.true_share("main_event")
    assert (TRUTH[~FRAME["id"].isin(picked)] == "main_event").mean() < truth - 0.1
    assert share.mean() == pytest.approx(truth, abs=0.015)
    assert ((low < truth) & (truth < high)).sum() >= 11


def test_a_sample_of_the_last_release_that_passed_over_training_articles_opens():
    tagged, checked = RELEASE / "roles.csv", RELEASE / "check.csv"
    frame, written = pd.read_csv(tagged), json.loads((RELEASE / "shares.json").read_text(encoding="utf-8"))
    passed_over = frame["trained_on"].mean()
    table = shares(tagged, checked=checked)
    assert table["articles"][0] == frame["id"].nunique()
    assert table["share"].tolist() == pytest.approx(written["share"], abs=1e-5)
    assert table["low"].tolist() == pytest.approx(np.array(written["low"]) * (1 - passed_over), abs=0.01)
    assert f"the {passed_over:.1%} of the archive that it does not stand for" in table.attrs["cautions"][0]
    # Tagged again by a model that marks nothing, the sample still says about how much it passed over.
    again = shares(frame.drop(columns="trained_on"), checked=checked)
    assert widths(again) == pytest.approx(widths(table), abs=0.05)
