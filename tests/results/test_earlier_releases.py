"""Outputs, unfinished runs and samples that the releases 0f055b1 and e883d80 themselves wrote.

The files come from `articles.jsonl` and the models `format_1` and `format_1_relation`, with the options below.
"""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from discourse_hf import shares
from discourse_hf.models.splitting import SPLITTERS
from discourse_hf.results import survey
from discourse_hf.results.tagged_files import read_pieces, run_of

FIXTURES = Path(__file__).parent.parent / "fixtures"
RELEASES = ["0f055b1", "e883d80"]
TAG = ["tag", "articles.jsonl", "--model", FIXTURES / "format_1", "--task", "all", "--keep", "outlet", "-o"]
RELATE = ["relate", "articles.jsonl", "--model", FIXTURES / "format_1_relation", "--keep", "outlet", "-o"]


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Makes a copy of a release's files the working directory."""
    monkeypatch.setattr(survey, "_MOST_PER_BLOCK", 2)
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return lambda release: monkeypatch.chdir(shutil.copytree(FIXTURES / f"outputs_{release}", tmp_path / "copy"))


def assert_same_results(found, expected):
    columns = ["id", "sentence", "text", "label", "outlet", "score_event"]
    tables = (pd.concat(read_pieces(name))[columns].dropna().reset_index(drop=True) for name in (found, expected))
    first, second = (table[table["text"] != ""].astype({"score_event": float}) for table in tables)
    pd.testing.assert_frame_equal(first, second, atol=0.02)


def edit_articles(old, new):
    path = Path("articles.jsonl")
    path.write_text(path.read_text().replace(old, new))


def file_the_note():
    """Puts the note on roles.csv where e883d80 kept it."""
    name = hashlib.sha256(os.fsencode(Path("roles.csv").resolve())).hexdigest()[:32]
    (folder := Path("../assets/discourse_hf/finished_outputs")).mkdir(parents=True)
    shutil.copy("roles.csv.note", folder / f"{name}.json")


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_an_output_gives_the_shares_that_its_release_found(release, suffix):
    folder = FIXTURES / f"outputs_{release}"
    found, expected = shares(folder / f"roles.{suffix}"), pd.read_csv(folder / "shares.csv")
    assert found["share"].tolist() == pytest.approx(expected["share"].tolist(), abs=1e-4)
    assert run_of(folder / f"roles.{suffix}") is None


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_relations_open(release, suffix):
    table = shares(FIXTURES / f"outputs_{release}/relations.{suffix}", by="outlet")
    assert table.groupby("outlet")["sentences"].first().to_dict() == {"a": 3, "b": 2}


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("read", [pd.read_csv, pd.read_excel])
def test_a_checked_sample_still_fits_its_output(release, read):
    folder = FIXTURES / f"outputs_{release}"
    checked = read(folder / ("sample.csv" if read is pd.read_csv else "sample.xlsx")).assign(checked_label="event")
    (agreement, *_) = shares(folder / "roles.csv", checked=checked).attrs["agreement"]
    assert agreement["sentences"] == len(checked) == 8


@pytest.mark.parametrize(
    ("command", "output", "whole", "said"),
    [
        (TAG, "unfinished.jsonl", "roles.jsonl", "after 4 done earlier"),
        (RELATE, "unfinished_relations.csv", "relations.csv", "after 3 done earlier"),
    ],
)
def test_an_unfinished_run_keeps_its_parts(cli, enter, command, output, whole, said):
    enter("e883d80")
    status, _, errors = cli(*command, output, "--resume")
    assert (status, said in errors, Path(f".{output}.parts").exists()) == (0, True, False), errors
    assert_same_results(output, whole)


def test_an_unfinished_run_refuses_another_head_and_edited_input(cli, enter):
    enter("e883d80")
    assert "begun with task = role,topics" in cli(*TAG, "unfinished.jsonl", "--resume", "--task", "role")[2]
    edit_articles('"a0"', '"other"')
    assert "its articles 1 to 2 differ" in cli(*TAG, "unfinished.jsonl", "--resume")[2]


@pytest.mark.parametrize("output", ["unfinished.jsonl", "roles.csv"])
def test_what_is_split_differently_today_is_labelled_again(cli, enter, monkeypatch, output):
    enter("e883d80")
    file_the_note()
    monkeypatch.setitem(SPLITTERS, "auto", SPLITTERS["lines"])
    status, _, errors = cli(*TAG, output, "--resume")
    assert (status, "labelled again" in errors, "Tagged 6 articles (5 sentences)" in errors) == (0, True, True)


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_run_that_the_first_release_cut_off_is_finished(cli, enter, suffix):
    enter("0f055b1")
    output = f"unfinished.{suffix}"
    assert "begun with task = role,topics" in cli(*TAG, output, "--resume", "--task", "role")[2]
    status, _, errors = cli(*TAG, output, "--resume")
    assert (status, "labelled again" in errors, list(Path().glob(f".{output}*"))) == (0, True, [])
    assert_same_results(output, f"roles.{suffix}")


def test_a_finished_output_is_added_to_only_with_its_note_and_its_own_input(cli, enter):
    enter("e883d80")
    before = Path("roles.csv").read_bytes()
    with Path("articles.jsonl").open("a") as stream:
        stream.write(json.dumps({"id": "new", "outlet": "a", "text": "A vote."}) + "\n")
    assert "it has no record of its run" in cli(*TAG, "roles.csv", "--resume")[2]
    file_the_note()
    edit_articles('"outlet": "b"', '"outlet": "edited"')
    assert "its article 2 differs" in cli(*TAG, "roles.csv", "--resume")[2]
    edit_articles('"edited"', '"b"')
    assert "Tagged 1 article" in cli(*TAG, "roles.csv", "--resume")[2]
    record = run_of("roles.csv")
    assert (Path("roles.csv").read_bytes().startswith(before), record.items, record.rows) == (True, 7, 12)
