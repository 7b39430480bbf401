"""Several coders: their last actions, their agreement, and the adjudication of their disagreements."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from discourse_hf import sample, shares, to_frame
from discourse_hf.evaluation.agreement import krippendorff_alpha
from discourse_hf.results.checked import read_all_checked
from discourse_hf.results.checked_labels import documents_in

from .archives import make_archive

ARCHIVE = make_archive(80)
FRAME = to_frame(ARCHIVE.articles)
RIGHT = ARCHIVE.coded(sample(FRAME, 30))


def mistaken(name, every):
    wrong = RIGHT["checked_label"].map({"evaluation": "main_event"}).fillna("evaluation")
    return RIGHT.assign(checked_label=RIGHT["checked_label"].mask(RIGHT.index % 12 == every, wrong), coder=name)


TEAM = [mistaken("First", 0), mistaken("Second", 5), RIGHT.assign(coder="Third").head(100)]


def alpha_by_definition(codings):
    """Compare the disagreement within items with that between all values that can be paired."""
    items = [[label for label in item if label is not None] for item in zip(*codings, strict=True)]
    items = [item for item in items if len(item) > 1]
    values = [label for item in items for label in item]
    if len(set(values)) < 2:
        return None
    observed = sum(sum(one != other for one in item for other in item) / (len(item) - 1) for item in items)
    return 1 - observed * (len(values) - 1) / sum(one != other for one in values for other in values)


@settings(deadline=None, max_examples=40, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(["a", "b", "c", None]), min_size=6, max_size=6), min_size=2, max_size=4))
def test_alpha_follows_its_definition(codings):
    assert krippendorff_alpha(codings) == pytest.approx(alpha_by_definition(codings))


def test_alpha_covers_coders_who_did_only_a_part():
    found = shares(FRAME, checked=TEAM).attrs
    expected = alpha_by_definition([[*one["checked_label"], *[None] * (len(RIGHT) - len(one))] for one in TEAM])
    assert found["alpha"] == pytest.approx(expected)
    assert f"Krippendorff's alpha {expected:.2f}" in found["method"]
    assert shares(FRAME, checked=RIGHT).attrs["alpha"] is None


@pytest.mark.parametrize("name", ["disputed.xlsx", "disputed.csv"])
def test_disagreements_are_adjudicated_and_given_back(tmp_path, name):
    before = shares(FRAME, checked=TEAM, disagreements=(path := tmp_path / name))
    rows = (pd.read_excel if path.suffix == ".xlsx" else pd.read_csv)(path)
    disputed = rows[rows["drawn"] == "yes"]
    assert {*disputed["text"]} == {*RIGHT["text"][(RIGHT.index % 12).isin([0, 5])]}
    assert (disputed["label of First"] != disputed["label of Second"]).all()
    assert before.attrs["disagreements"] == len(disputed)

    decided = ARCHIVE.coded(rows.assign(drawn=rows["drawn"] == "yes", coder="First"))
    after = shares(FRAME, checked=[decided, *TEAM], disagreements=tmp_path / "none.csv")
    pd.testing.assert_frame_equal(after, shares(FRAME, checked=RIGHT))
    assert (after.attrs["alpha"], (tmp_path / "none.csv").exists()) == (before.attrs["alpha"], False)
    assert f"disagreements on {len(disputed)} sentences were adjudicated." in after.attrs["method"]
    for document in documents_in(read_all_checked([decided, *TEAM])):
        assert document["labels"] == [ARCHIVE.truth[text] for text in document["sentences"]]

    half = decided.assign(checked_label=decided["checked_label"].mask(decided.index > disputed.index[4], ""))
    rest = shares(FRAME, checked=[*TEAM, half], disagreements=tmp_path / "rest.csv")
    assert rest.attrs["disagreements"] == len(disputed) - 5
    with pytest.raises(ValueError, match="Give the coders' files with it"):
        shares(FRAME, checked=decided)


def test_disagreements_need_two_coders_and_a_file_of_their_own(tmp_path):
    with pytest.raises(ValueError, match="two coders or more"):
        shares(FRAME, checked=RIGHT, disagreements=tmp_path / "d.csv")
    with pytest.raises(ValueError, match="file of their own"):
        shares(FRAME, checked=TEAM, disagreements=tmp_path / "d.csv", output=tmp_path / "d.csv")
    assert not list(tmp_path.iterdir())


def saved(minute, *, first_label, coder="Ann"):
    """Return a save of the coding page whose last action, on the first sentence, was at this minute."""
    times = [f"2030-01-01T10:{minute:02}:00Z", *["2030-01-01T09:00:00Z"] * (len(RIGHT) - 1)]
    return RIGHT.assign(checked_label=[first_label, *RIGHT["checked_label"][1:]], checked_at=times, coder=coder)


def first_label(files):
    return next(documents_in(read_all_checked(files)))["labels"][0]


@pytest.mark.parametrize("step", [1, -1])
def test_the_coders_last_action_wins_in_any_order_of_the_files(step):
    changed, undone = saved(1, first_label="evaluation"), saved(2, first_label="main_event", coder="ANN")
    removed = saved(3, first_label="", coder="ann")
    # A row without a time, typed in a spreadsheet, leaves the other sentences in the order of their times.
    changed.loc[5, "checked_at"] = ""
    for files in ([changed, undone], [changed, undone, removed]):
        pd.testing.assert_frame_equal(shares(FRAME, checked=files[::step]), shares(FRAME, checked=files[-1]))
    assert first_label([changed, undone][::step]) == ["main_event"]
    assert first_label([changed, removed][::step]) is None
    assert first_label([saved(1, first_label="evaluation", coder="Bob"), removed][::step]) == ["evaluation"]


def test_spellings_of_one_name_in_a_file_are_one_coder():
    names = ["Ann", "ann", *[""] * (len(RIGHT) - 2)]
    (agreement,) = shares(FRAME, checked=RIGHT.assign(coder=names)).attrs["agreement"]
    assert (agreement["second"], agreement["sentences"]) == ("Ann", len(RIGHT))


def test_the_accuracy_of_each_group_is_reported(tmp_path):
    pytest.importorskip("matplotlib")
    frame = FRAME.assign(label=FRAME["label"].mask(FRAME["outlet"] == "Post", "main_event"))
    checked = ARCHIVE.coded(sample(frame, 30, by="outlet"))
    found = shares(frame, by="outlet", checked=checked, output=tmp_path / "shares.xlsx").attrs
    rows = checked.merge(frame, on=["id", "sentence"])
    expected = (rows["label"] == rows["checked_label"]).groupby(rows["outlet"]).agg(["mean", "size"])
    accuracy = pd.DataFrame(found["accuracy"]).set_index("outlet")
    np.testing.assert_allclose(accuracy[["accuracy", "micro_f1", "sentences"]], expected[["mean", "mean", "size"]])
    assert accuracy.loc["Post", "high"] < accuracy.loc["Herald", "low"]
    assert f"{expected['mean'].min():.1%} to {expected['mean'].max():.1%}, depending on the group" in found["method"]
    shares(frame, by="outlet", checked=checked, output=tmp_path / "shares.html")
    section = (tmp_path / "shares.html").read_text(encoding="utf-8").partition("accuracy in each group")[2]
    assert f">{100 * expected.loc['Post', 'mean']:.1f}<" in section.partition("</table>")[0]
    written = list(openpyxl.load_workbook(tmp_path / "shares.xlsx")["agreement"].values)
    assert written[-1][:3] == ("Post", expected.loc["Post", "size"], round(expected.loc["Post", "mean"], 6))


@pytest.mark.parametrize("question", [{"merge": {"news": "main_event,current_context"}}, {"without": "evaluation"}])
def test_the_method_says_which_labels_a_score_is_over(question):
    plain, asked = (shares(FRAME, checked=RIGHT, **options).attrs for options in ({}, question))
    own, reported = (f"micro F1 was {found['agreement'][0]['micro_f1']:.1%}" for found in (plain, asked))
    first, second = (sentence for sentence in asked["method"].split(". ") if "micro F1" in sentence)
    assert (own in first, first.endswith("over its 3 labels")) == (True, True)
    assert (reported in second, second.startswith("Over the 2 labels whose shares are reported")) == (True, True)
