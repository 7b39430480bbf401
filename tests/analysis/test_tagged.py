import gzip
import json

import pandas as pd
import pytest

from discourse_hf import sample, shares, show, to_frame
from discourse_hf.results.frames import sentence_table
from discourse_hf.results.large_files import parse_lines

from .archives import LABELS, make_archive

IDS = ["=1+1", "007", 12, 'a "b",\nc', "é"]


@pytest.fixture
def large(monkeypatch):
    """Every file takes the fast way, in many pieces."""
    for name, value in (("_LARGE_BYTES", 1000), ("_ROWS", 37), ("_ARTICLES", 7)):
        monkeypatch.setattr(f"discourse_hf.results.tagged_files.{name}", value)
    monkeypatch.setattr("discourse_hf.results.large_files._BLOCK_BYTES", 4000)


def write_as(archive, folder, kind):
    path, frame = folder / f"roles.{kind}", to_frame(archive.articles).astype({"id": str})
    if kind in ("csv", "jsonl"):
        archive.write(path)
    elif kind.endswith(".gz"):
        path.write_bytes(gzip.compress(archive.write(path.with_suffix("")).read_bytes()))
    elif kind == "parquet":
        frame.to_parquet(path)
    elif kind == "xlsx":
        frame.to_excel(path, index=False, engine_kwargs={"options": {"strings_to_formulas": False}})
    elif kind == "sorted.csv":
        frame.sort_values("score_evaluation").to_csv(path, index=False)
    else:
        frame.to_csv(path, index=False, sep=";", decimal=",")
    return path


@pytest.mark.parametrize("kind", ["csv", "jsonl", "csv.gz", "jsonl.gz", "parquet", "xlsx", "sorted.csv", "german.csv"])
@pytest.mark.parametrize(("is_large", "multilabel"), [(False, False), (True, False), (True, True)])
def test_every_format_gives_the_same_sample_and_shares(request, tmp_path, caplog, kind, is_large, multilabel):
    archive = make_archive(30, multilabel=multilabel, ids=IDS)
    archive.articles[7]["sentences"] = []
    frame, path = to_frame(archive.articles), write_as(archive, tmp_path, kind)
    drawn = sample(frame, 24, by="outlet")
    checked = archive.coded(drawn)
    expected = shares(frame, by="outlet", checked=checked)
    if is_large:
        request.getfixturevalue("large")
    caplog.clear()
    pd.testing.assert_frame_equal(sample(path, 24, by="outlet"), drawn)
    pd.testing.assert_frame_equal(shares(path, by="outlet", checked=checked), expected)
    assert "Articles without sentences are not counted (1)" in caplog.text


@pytest.mark.parametrize("multilabel", [False, True])
def test_a_frame_has_the_columns_and_values_of_the_csv(tmp_path, multilabel):
    archive = make_archive(5, multilabel=multilabel)
    inputs = pd.DataFrame(archive.articles).drop(columns="sentences").rename(columns={"headline": "Title"})
    frame = to_frame(iter(a["sentences"] for a in archive.articles), inputs, keep="date,outlet")
    written = pd.read_csv(archive.write(tmp_path / "roles.csv"), keep_default_na=False)
    pd.testing.assert_frame_equal(frame, written.drop(columns="language"), check_dtype=False)


def test_a_taggers_own_results_become_a_frame_and_a_view(tagger):
    articles = pd.DataFrame({"id": [7, 8], "text": ["The city storm. People said awful.", ""], "outlet": ["A", None]})
    results = tagger.predict(articles)
    frame = to_frame(results, articles, keep=["outlet"])
    assert frame["id"].tolist() == [7, 7, 8]
    assert frame["score_event"][:2].tolist() == [sentence["scores"]["event"] for sentence in results[0]]
    assert shares(frame, by="outlet")[["outlet", "sentences"]].iloc[0].tolist() == ["A", 2]
    assert "People said awful." in show(results, articles).html


def test_one_result_and_wrong_results():
    sentences = make_archive(1).articles[0]["sentences"]
    assert to_frame(sentences)["id"].tolist() == [1] * len(sentences)
    assert to_frame([]).empty
    for arguments, message in (
        (["Some text."], "Tag the articles first"),
        ([[{"label": "temporal", "scores": {}}]], "result 1 is not a list of tagged sentences"),
        ([[sentences], ["a", "b"]], "1 results for 2 articles"),
    ):
        with pytest.raises(ValueError, match=message):
            to_frame(*arguments)


def two_heads():
    archive = make_archive(30)
    for sentence in (sentence for article in archive.articles for sentence in article["sentences"]):
        quoted = sentence["start"] == 0
        scores = {"quote": 0.2 + 0.6 * quoted, "number": 0.1}
        sentence["tasks"] = {"kinds": {"labels": ["quote"] * quoted, "scores": scores}}
    return archive


def test_arrow_reads_lines_as_python_does_or_leaves_them_to_it():
    articles = two_heads().articles
    articles[1] |= {"id": 7, "sentences": []}
    articles[2] |= {"id": "2024-01-02", "headline": ', "sentences": ['}
    lines = [("here", json.dumps(article).encode()) for article in articles]
    expected = sentence_table(articles).astype(object).fillna("")
    assert parse_lines(lines).astype(object).fillna("").to_dict("list") == expected.to_dict("list")
    for odd in (
        b'{"id": 1, "more": {"a": 1, "sentences": []}, "sentences": []}',
        b'{"id": 1, "sentences": [], "a": 1}',
    ):
        assert parse_lines([*lines, ("here", odd)]) is None


def test_a_further_head_is_chosen_by_name_or_by_the_checked_labels(tmp_path):
    archive = two_heads()
    frame, path = to_frame(archive.articles), tmp_path / "roles.jsonl"
    path.write_text("\n".join(map(json.dumps, archive.articles)))
    assert list(frame)[10:14] == ["kinds.labels", "kinds.score_quote", "kinds.score_number", "headline"]
    assert shares(path)["label"].tolist() == shares(path, task="news_discourse")["label"].tolist() == LABELS
    assert shares(path, task="kinds")["share"].tolist() == [30 / len(frame), 0]
    checked = sample(frame, 12, task="kinds").assign(checked_label="Quote; number")
    assert shares(path, checked=checked)["share"].tolist() == pytest.approx([1, 1])
    with pytest.raises(ValueError, match=r"no columns for a task 'kind'.*The others are kinds"):
        shares(path, task="kind")


def test_articles_that_share_an_id_stay_apart(tmp_path, caplog, large):
    archive = make_archive(30, ids=["x", "x", "y", *["x"] * 12])
    path = archive.write(tmp_path / "roles.jsonl")
    assert shares(path)["articles"][0] == 30
    assert "ids stand for several articles (1, such as 'x')" in caplog.text
    table = shares(path, checked=archive.coded(sample(path, 30)))
    assert table["share"][0] == pytest.approx(archive.true_share("main_event"))
    with pytest.raises(ValueError, match=r"'x' has sentence \d twice"):
        shares(to_frame(archive.articles).sort_values("sentence"))


def test_ids_that_differ_only_in_a_space_are_two_articles():
    archive = make_archive(12, ids=["7", "7 ", "'7"])
    frame = to_frame(archive.articles)
    checked = archive.coded(sample(frame, 12))
    assert checked["article_key"].nunique() == 12
    assert shares(frame, checked=checked)["share"][0] == pytest.approx(archive.true_share("main_event"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score_evaluation": None}, "row 4: score_evaluation is ''"),
        ({"score_evaluation": 45.0}, "row 4: score_evaluation is '45'"),
        ({"label": "lede"}, "row 4: unknown label 'lede'"),
        ({"sentence": None}, "row 4: sentence is ''"),
        ({"id": None}, "row 4: the id is empty"),
    ],
)
def test_a_damaged_row_is_named(change, message):
    frame = to_frame(make_archive(5).articles)
    frame.loc[3, list(change)] = list(change.values())
    with pytest.raises(ValueError, match=message):
        shares(frame)


@pytest.mark.parametrize("is_large", [False, True])
def test_damaged_files_are_named(request, tmp_path, is_large):
    if is_large:
        request.getfixturevalue("large")
    path = make_archive(9).write(tmp_path / "roles.jsonl")
    whole = path.read_text(encoding="utf-8")
    for text, message in (
        (whole[:-40], "roles.jsonl, line 9"),
        (whole + '{"id": 1, "sentences": ["Not tagged."]}', "line 10: the sentences lack the labels"),
        ('{"id": 1, "text": "Not tagged."}', "not an output of discourse-hf tag"),
        ("", "holds no tagged sentence"),
    ):
        path.write_text(text, encoding="utf-8")
        with pytest.raises(ValueError, match=message):
            shares(path)


def test_the_notebook_view_colours_each_label_and_escapes_text():
    articles = two_heads().articles
    articles[0]["sentences"][0]["text"] = articles[0]["headline"] = "<script>alert(1)</script>"
    html = show(articles, limit=3)._repr_html_()
    assert ("<script" in html, html.count("&lt;script&gt;alert(1)")) == (False, 2)
    assert len({part[:12] for part in html.split("hsl(")[1:]}) == len(LABELS)
    assert "first 3 of 30 articles" in html
    assert "quote 80%" in show(articles, task="kinds").html
