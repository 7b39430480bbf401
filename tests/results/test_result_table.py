"""The result table, its exports and its reader, also for labels that have no scores or are missing."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from discourse_hf import to_frame
from discourse_hf.reading.entries import Entry
from discourse_hf.results import tagged_files
from discourse_hf.results.frames import text_of
from discourse_hf.results.table import Layout

from ..processes import python
from .labellers import WordLabeller, make_entries, run

HEADS = [
    {"name": "role", "labels": ["a|b", "c"], "type": "multilabel"},
    {"name": "speech", "labels": ["yes", "no"], "type": "multiclass"},
]
TEXTS = st.text(st.characters(exclude_categories=()), max_size=6).filter(lambda t: json.loads(json.dumps(t)) == t)
VALUES = st.none() | st.integers() | TEXTS | st.lists(st.integers(), max_size=2)
SENTENCES = st.fixed_dictionaries(
    {
        "text": TEXTS,
        "start": st.integers(0, 9),
        "end": st.integers(0, 9),
        "labels": st.lists(st.sampled_from(HEADS[0]["labels"]), unique=True),
        "scores": st.just({"a|b": 0.25, "c": 0.5}),
        "tasks": st.just({"speech": {"label": "no", "score": 0.125, "scores": {"yes": 0.875, "no": 0.125}}}),
    }
)
KEPT = ["text", "article_text", "speech.label"]
ENTRIES = st.builds(Entry, id=VALUES, headline=TEXTS, kept=st.fixed_dictionaries(dict.fromkeys(KEPT, VALUES)))
MIXED = "A storm and a vote came. It is unclear. Nothing else did."


@given(st.lists(st.tuples(ENTRIES, st.lists(SENTENCES, max_size=3)), max_size=4), st.integers(0, 4))
def test_a_table_gives_back_what_it_was_made_from(labelled, skipped):
    layout, skipped = Layout(HEADS, KEPT), min(skipped, len(labelled))
    table = layout.table(labelled)
    assert len(table) == sum(len(sentences) or 1 for _, sentences in labelled)
    assert list(layout.labelled(layout.without_first(table, skipped))) == labelled[skipped:]
    assert len(set(layout.kept_columns)) == len(KEPT)


def test_the_metadata_names_the_model_and_the_heads():
    (metadata,) = map(json.loads, WordLabeller().layout.table([]).schema.metadata.values())
    assert (metadata["model"]["name"], metadata["heads"][0]["name"]) == ("words", "topic")


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet", "xlsx"])
@pytest.mark.parametrize(
    ("kind", "column", "labels", "unlabelled"),
    [
        ("multiclass", "label", ["storm", "", ""], ["0", "1", "1"]),
        ("multilabel", "labels", ["storm|vote", "", ""], ["0", "1", "0"]),
    ],
)
def test_unlabelled_stays_apart_from_none_applies(
    tmp_path, monkeypatch, is_large, suffix, kind, column, labels, unlabelled
):
    if is_large:
        monkeypatch.setattr(tagged_files, "_LARGE_BYTES", 200)
    work = run(make_entries(4, MIXED), output := tmp_path / f"out.{suffix}", WordLabeller(kind))
    table = pd.concat(tagged_files.read_pieces(output))
    assert list(table)[:8] == ["id", "sentence", "text", "start", "end", column, "unlabelled", "headline"]
    assert list(map(text_of, table[column])) == labels * 4
    assert list(map(text_of, table["unlabelled"])) == unlabelled * 4
    count = 4 * unlabelled.count("1")
    assert (work.sentences, work.unlabelled, tagged_files.run_of(output).unlabelled) == (12, count, count)


def test_json_lines_text_and_frames_show_a_missing_label(tmp_path):
    for name in ("out.jsonl", "out.txt", "out.html"):
        run(make_entries(1, MIXED), tmp_path / name, WordLabeller("multilabel"))
    line = json.loads((tmp_path / "out.jsonl").read_text())
    assert [sentence["labels"] for sentence in line["sentences"]] == [["storm", "vote"], None, []]
    assert to_frame([line])["unlabelled"].tolist() == [0, 1, 0]
    shown = [row.split()[0] for row in (tmp_path / "out.txt").read_text().splitlines()[1:4]]
    assert shown == ["storm+vote", "(unlabelled)", "-"]
    assert "It is unclear." in (tmp_path / "out.html").read_text()


def test_the_runner_needs_no_torch():
    python("-c", "import sys, discourse_hf.inference.running; assert not {'torch', 'transformers'} & set(sys.modules)")
