"""Which samples may correct an archive's shares."""

import pandas as pd
import pytest

from discourse_hf import sample, shares, to_frame

from .archives import LABELS, first_format, make_archive

ARCHIVE = make_archive(400)
FRAME = to_frame(ARCHIVE.articles)
NUMBERS = FRAME["id"].str[1:].astype(int)
# With constant probabilities the estimate is the weighted sample's, which can be worked out directly.
FLAT = FRAME.assign(**{f"score_{label}": 1 / 3 for label in LABELS})
OLD = FLAT[NUMBERS < 100]
FORMATS = pytest.mark.parametrize("saved", [lambda checked: checked, first_format], ids=["new", "first"])


def same(one, other):
    pd.testing.assert_frame_equal(shares(FRAME, checked=one), shares(FRAME, checked=other))


def only(checked, ids):
    return checked.assign(checked_label=checked["checked_label"].where(checked["id"].isin(ids), ""))


@FORMATS
@pytest.mark.parametrize("by", [None, "outlet"])
def test_a_grown_archive_is_refused_until_its_new_articles_are_sampled(saved, by):
    first = saved(ARCHIVE.coded(sample(OLD, 20, by=by)))
    with pytest.raises(ValueError, match=r"says nothing of articles that came later.*--after checked frame 1"):
        shares(FLAT, checked=first)
    second = ARCHIVE.coded(sample(FLAT, 20, after=first))
    assert second.equals(ARCHIVE.coded(sample(FLAT[NUMBERS >= 100], 20, by=by)))
    both = pd.concat([first, second])
    expected = [(both["stratum_articles"] * both["checked_label"].eq(label)).sum() for label in LABELS]
    table = shares(FLAT, checked=[first, second])
    assert table["share"].tolist() == pytest.approx(expected / both["stratum_articles"].sum())
    with pytest.raises(ValueError, match="does not begin with the articles"):
        sample(FLAT.iloc[(-NUMBERS).argsort(kind="stable")], 20, after=first)
    with pytest.raises(ValueError, match="already stands for every article"):
        sample(FLAT, 20, after=[first, second])


def test_a_second_sample_may_have_another_unit_and_other_strata():
    first, second = sample(OLD, 100, by="outlet"), sample(FLAT[NUMBERS >= 100], sentences=5000)
    table = shares(FLAT, checked=[ARCHIVE.coded(first), ARCHIVE.coded(second)])
    assert table["share"].tolist() == pytest.approx(list(map(ARCHIVE.true_share, LABELS)))


def test_other_articles_and_overlapping_archives_are_refused():
    checked = ARCHIVE.coded(sample(FRAME, sentences=100))
    spare = FRAME["id"] == min({*FRAME["id"]} - {*checked["id"]})
    for frame in (FRAME[~spare], FRAME.assign(id=FRAME["id"].mask(spare, "new"))):
        with pytest.raises(ValueError, match="They are not the same articles"):
            shares(frame, checked=checked)
    with pytest.raises(ValueError, match="archives that overlap"):
        shares(FRAME, checked=[checked, ARCHIVE.coded(sample(OLD, 20))])
    with pytest.raises(ValueError, match=r"had \d+ sentences when it was drawn"):
        shares(pd.concat([FRAME, FRAME.groupby("id").tail(1).assign(sentence=99)]), checked=checked)


@FORMATS
@pytest.mark.parametrize("seed", [0, 42])
def test_only_a_beginning_of_the_draw_corrects_however_the_file_is_sorted(saved, seed):
    checked = saved(ARCHIVE.coded(sample(FRAME, 60, by="outlet", seed=seed)))
    order, by_id = checked["id"].unique(), checked.sort_values("id")
    same(only(by_id, order[:30]), ARCHIVE.coded(sample(FRAME, 30, by="outlet", seed=seed)))
    for half in (only(by_id, sorted(order)[:30]), by_id[by_id["id"].isin(sorted(order)[:30])]):
        with pytest.raises(ValueError, match="the coder skipped articles"):
            shares(FRAME, checked=half)
    table = shares(FRAME, checked=only(by_id, [*order[:5], *order[6:30], order[50]]))
    pd.testing.assert_frame_equal(table, shares(FRAME, checked=only(by_id, [*order[:5], *order[6:30]])))
    assert "were skipped (1)" in table.attrs["cautions"][0]
    assert f"before earlier ones do not correct the shares yet: {order[50]!r}" in table.attrs["cautions"][1]


def test_a_first_file_whose_seed_cannot_be_found_must_be_nearly_finished(monkeypatch):
    monkeypatch.setattr("discourse_hf.analysis.drawing.designs._SEEDS_TRIED", 3)
    checked = ARCHIVE.coded(sample(FRAME, 40, seed=7))
    order = checked["id"].unique()
    same(first_format(only(checked, order[:39])), only(checked, order[:39]))
    with pytest.raises(ValueError, match=r"the coder skipped articles.*Finish .* and 15 more"):
        shares(FRAME, checked=first_format(only(checked, order[:20])))


def test_a_sample_is_extended_by_a_larger_one_and_pooled_with_another_seed():
    small, large = (ARCHIVE.coded(sample(FRAME, sentences=count)) for count in (102, 300))
    same([small, only(large, large["id"].unique()[small["id"].nunique() - 1 :])], large)
    same(large[large["drawn"]], large)
    everything = large.assign(checked_label=large["checked_label"].replace("", "evaluation"))
    same(everything, large)
    one, other = (ARCHIVE.coded(sample(FRAME, 20, seed=seed)) for seed in (0, 1))
    expected = pd.concat([one, other])["checked_label"].value_counts(normalize=True)[LABELS]
    assert shares(FLAT, checked=[first_format(one), other])["share"].tolist() == pytest.approx(expected.tolist())


def test_single_sentences_drawn_elsewhere_are_weighted_by_their_strata():
    rows = FLAT.groupby("outlet").sample(100, random_state=0).assign(drawn=True)
    checked, sizes = ARCHIVE.coded(rows), rows["outlet"].map(FLAT["outlet"].value_counts())
    table = shares(FLAT, checked=checked[["id", "sentence", "checked_label"]], design="sentences:outlet")
    expected = [sizes[checked["checked_label"] == label].sum() / sizes.sum() for label in LABELS]
    assert table["share"].tolist() == pytest.approx(expected)


def test_copies_are_remarked_on_and_narrow_no_interval():
    copies = pd.concat([OLD.assign(id=OLD["id"] + f"/{number}") for number in range(4)])
    once, often = (shares(frame, checked=ARCHIVE.coded(sample(frame, 400))) for frame in (OLD, copies))
    pd.testing.assert_frame_equal(once[["share", "low", "high"]], often[["share", "low", "high"]])
    assert often.attrs["cautions"][0].startswith("300 of the 400 articles are copies, as 'a0/1' is of 'a0/0'")
