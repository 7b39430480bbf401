"""Parquet and xlsx, several heads at once, and the work on several threads."""

import json
import threading
from functools import partial
from itertools import chain

import openpyxl
import pandas as pd
import pytest
import torch

import discourse_hf
from discourse_hf.cli import tag as command
from discourse_hf.inference import model_labeller, running
from discourse_hf.models.prediction import Predictor
from discourse_hf.results import survey, tagged_files, workbook

from ..tiny import make_documents
from .test_tag import ODD, many, write_lines


@pytest.fixture
def tag(cli, saved_tagger):
    return lambda *arguments: cli("tag", *arguments, "--model", saved_tagger, "--precision", "fp32")


def test_several_heads_come_from_one_pass_and_equal_each_alone(tagger):
    rows, passes = make_documents(3), []
    alone = {task: tagger.predict(rows, task=task) for task in ("role", "topics")}
    tagger.context.register_forward_hook(lambda *_: passes.append(1))
    for choice, first, second in [
        ("all", "role", "topics"),
        ("topics, role", "topics", "role"),
        (["role", "topics"], "role", "topics"),
    ]:
        results = (tagger.predict(rows, task=choice), alone[first], alone[second])
        for both, one, other in zip(*map(chain.from_iterable, results), strict=True):
            assert both == {**one, "tasks": {second: {k: other[k] for k in other.keys() - {"text", "start", "end"}}}}
    assert len(passes) == 3
    with pytest.raises(ValueError, match="Did you mean 'topics'"):
        tagger.predict(rows, task="role,topic")


def test_every_table_holds_the_same_cells(tag, tmp_path):
    source = write_lines(tmp_path / "in.jsonl", [*ODD[:2], {"id": "007", "text": "<r>A</r>", "outlet": 3}])
    for suffix in ("jsonl", "csv", "parquet", "xlsx"):
        assert tag(source, "-o", tmp_path / f"out.{suffix}", "--keep", "outlet", "--task", "all")[0] == 0
    expected = discourse_hf.to_frame(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    parquet, sheet = pd.read_parquet(tmp_path / "out.parquet"), openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(parquet) == list(expected) == list(pd.read_csv(tmp_path / "out.csv"))
    assert parquet["id"].tolist() == ["1", "=cmd()", "=cmd()", "007"]
    assert parquet["outlet"].fillna("none").tolist() == ["none", "-x", "-x", "3"]
    own = list(parquet)[1:-2]
    pd.testing.assert_frame_equal(parquet[own][1:], expected[own][1:], check_dtype=False)
    cells = parquet.astype(object).where(parquet.notna() & (parquet != ""), None).to_numpy().tolist()
    assert list(map(list, sheet.values)) == [list(parquet), *cells]
    assert not any(cell.data_type == "f" for row in sheet.rows for cell in row)
    assert not list(tmp_path.glob(".*"))


def test_shares_and_tag_read_them_back(tag, cli, tmp_path):
    source, tables = many(tmp_path / "in.jsonl", 6), []
    for suffix in ("jsonl", "csv", "parquet", "xlsx"):
        tag(source, "-o", output := tmp_path / f"out.{suffix}", "--task", "all")
        tables.append((cli("shares", output, "--task", "topics")[:2], tag(output, "--format", "csv")[:2]))
    assert tables == [tables[0]] * 4
    assert (tables[0][0][0], "city" in tables[0][0][1], tables[0][1][0]) == (0, True, 0)


@pytest.mark.parametrize("large_bytes", [100, 2**22])
def test_every_table_marks_training_articles_and_names_its_model(cli, tagger, tmp_path, monkeypatch, large_bytes):
    monkeypatch.setattr(tagged_files, "_LARGE_BYTES", large_bytes)
    rows = [{"id": n, "sentences": [f"On Monday {n} people of the city said that a storm came."] * n} for n in range(3)]
    source = write_lines(tmp_path / "in.jsonl", rows)
    tagger.training_record.add([rows[2]])
    tagger.save_pretrained(tmp_path / "mine")
    expected = [int(row["id"] == 2) for row in rows for _ in row["sentences"] or [None]]
    for suffix in ("jsonl", "csv", "parquet", "xlsx"):
        cli("tag", source, "--model", tmp_path / "mine", "-o", output := tmp_path / f"out.{suffix}")
        table = pd.concat(tagged_files.read_pieces(output))
        assert (list(map(int, table.iloc[:, -1])), tagged_files.run_of(output).model.name) == (expected, "mine")


def test_a_table_in_windows_1252_is_read_at_any_size(tag, tmp_path, monkeypatch):
    monkeypatch.setattr(tagged_files, "_LARGE_BYTES", 100)
    rows = [{"id": "café", "text": "The café said “déjà vu”. A vote."}]
    tag(write_lines(tmp_path / "in.jsonl", rows), "-o", output := tmp_path / "out.csv")
    output.write_bytes(output.read_text("utf-8-sig").encode("cp1252"))
    assert pd.concat(tagged_files.read_pieces(output))["id"].tolist() == ["café"] * 2


def test_pages_and_terminals_show_each_head(tag, tmp_path, saved_tagger):
    source = write_lines(tmp_path / "in.jsonl", [{"text": "The city said."}])
    topics = json.loads(tag(source, "--task", "topics")[1])["sentences"][0]["labels"]
    role = json.loads(tag(source)[1])["sentences"][0]["label"]
    line = tag(source, "--task", "topics,role", "--format", "text")[1].splitlines()[1].split()
    assert (line[0], line[-5]) == ("+".join(topics) or "-", role)
    assert role in tag(source, "--task", "topics,role", "--format", "html")[1].split("<main>")[1]


def test_an_interrupted_parquet_file_resumes(tag, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "_MOST_PER_BLOCK", 2)
    source, output, calls, real = many(tmp_path / "in.jsonl", 7), tmp_path / "out.parquet", [], Predictor.tag
    tag(source, "-o", tmp_path / "whole.parquet")

    def failing_once(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise OSError("cut off")
        return real(*arguments)

    monkeypatch.setattr(Predictor, "tag", failing_once)
    assert (tag(source, "-o", output)[0], output.exists()) == (2, False)
    assert "is unfinished. Repeat the command" in cli("shares", output)[2]
    edited = source.read_text().replace("0-1", "another id")
    assert (
        "its articles 1 to 2 differ"
        in tag(write_lines(tmp_path / "edited.jsonl", map(json.loads, edited.splitlines())), "-o", output, "--resume")[
            2
        ]
    )
    assert "is unfinished. Continue it with --resume" in tag(source, "-o", output)[2]
    assert "after 4 done earlier" in tag(source, "-o", output, "--resume")[2]
    assert output.read_bytes() == (tmp_path / "whole.parquet").read_bytes()
    assert "is finished" in tag(source, "-o", output, "--resume")[2]
    assert "cannot go to standard output" in tag(source, "--format", "parquet")[2]


def test_what_a_sheet_cannot_hold_is_refused_before_a_model_loads(tag, tmp_path, monkeypatch):
    monkeypatch.setattr(model_labeller, "load_for_predicting", lambda *_, **__: pytest.fail("a model was loaded"))
    long = write_lines(tmp_path / "long.jsonl", [{"id": "a", "text": "Word here. " * 4000}])
    assert "the text of 'a' is longer than" in tag(long, "-o", tmp_path / "out.xlsx", "--keep", "text")[2]
    monkeypatch.setattr(workbook, "SHEET_ROWS", 4000)
    assert "do not fit the 4,000 of a sheet" in tag(long, "-o", tmp_path / "out.xlsx")[2]


def test_several_threads_write_what_one_does(tag, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "_MOST_PER_BLOCK", 3)
    source, real, seen = many(tmp_path / "in.jsonl", 40), Predictor.tag, set()
    expected = tag(source)[1]
    monkeypatch.setattr(Predictor, "tag", lambda *given: seen.add(threading.current_thread()) or real(*given))
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    monkeypatch.setattr(torch, "set_num_threads", (counts := []).append)
    assert tag(source)[1] == expected
    assert (counts, threading.main_thread() in seen, len(seen) > 1) == ([1, 3], False, True)


def test_a_lone_worker_runs_the_model_while_the_next_block_is_prepared():
    is_running, is_prepared = threading.Event(), threading.Event()

    def jobs():
        yield lambda: is_running.set() or is_prepared.wait(30)
        assert is_running.wait(30)
        is_prepared.set()

    with model_labeller.shared_cores(torch.device("cuda"), 10**6) as workers:
        assert (workers, list(running.run_jobs(jobs(), workers, in_order=True))) == (1, [True])


def test_the_threads_read_only_a_little_ahead():
    taken = []
    results = running.run_jobs((taken.append(n) or partial(abs, -n) for n in range(100)), 3, in_order=True)
    assert ([next(results), next(results)], len(taken)) == ([0, 1], 8)
    assert list(results) == list(range(2, 100))


@pytest.mark.parametrize(("limit", "named", "times"), [(0, False, 1), (3600, False, 0), (0, True, 0)])
def test_a_long_run_on_the_default_model_offers_the_small_one_once(
    cli, saved_tagger, tmp_path, monkeypatch, limit, named, times
):
    monkeypatch.setattr(model_labeller, "load_for_predicting", lambda *_, **__: discourse_hf.load_tagger(saved_tagger))
    monkeypatch.setattr(survey, "_MOST_PER_BLOCK", 2)
    monkeypatch.setattr(running, "_SECONDS_FOR_PACE", 0)
    monkeypatch.setattr(command, "_LONG_RUN", limit)
    options = ["--model", saved_tagger] if named else []
    assert cli("tag", many(tmp_path / "in.jsonl", 8), "--device", "cpu", *options)[2].count("--model small") == times


def test_an_input_is_never_the_output(tag, tmp_path):
    (folder := tmp_path / "in").mkdir()
    source, _ = many(folder / "a.jsonl", 2), many(folder / "b.jsonl", 1)
    (link := tmp_path / "link.jsonl").hardlink_to(source)
    before = source.read_bytes()
    for given, output in [(folder, source), (source, link), (folder / "*.jsonl", link)]:
        status, _, errors = tag(given, "-o", output, "--overwrite")
        assert (status, "is both an input and the output" in errors, source.read_bytes()) == (2, True, before)


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet", "xlsx", "html", "txt"])
def test_earlier_output_in_a_folder_is_replaced_or_passed_over(tag, tmp_path, suffix):
    many(tmp_path / "in.jsonl", 2)
    for _ in range(2):
        status, _, errors = tag(tmp_path, "-o", tmp_path / f"first.{suffix}", "--overwrite")
        assert (status, "Tagged 2 articles" in errors, "passed over" in errors) == (0, True, False)
    _, output, errors = tag(tmp_path)
    assert (len(output.splitlines()), f"first.{suffix}" in errors) == (2, True)
    if suffix not in ("html", "txt"):
        (tmp_path / "in.jsonl").unlink()
        assert len(tag(tmp_path)[1].splitlines()) == 2


@pytest.mark.parametrize(
    ("options", "refused"),
    [
        ("--splitter auto", None),
        ("--language en", None),
        ("--splitter english", "splitter = auto"),
        ("--language any", "language = en"),
        ("--precision bf16", "precision = fp32"),
        ("--keep id", "columns.keep = []"),
    ],
)
def test_every_setting_that_changes_the_output_is_compared(cli, tag, saved_tagger, tmp_path, options, refused):
    tag(many(tmp_path / "in.jsonl", 1), "-o", output := tmp_path / "out.csv")
    command = ["tag", many(tmp_path / "in.jsonl", 2), "--model", saved_tagger, "--precision", "fp32", "-o", output]
    status, _, errors = cli(*command, "--resume", *options.split())
    assert (status, f"it was begun with {refused}" in errors) == ((2, True) if refused else (0, False))


def test_a_model_with_the_same_heads_on_another_encoder_is_another_model(cli, tag, tagger, tmp_path):
    tag(many(tmp_path / "in.jsonl", 1), "-o", output := tmp_path / "out.csv")
    tagger.encoder.get_input_embeddings().weight.data += 0.1
    tagger.save_pretrained(tmp_path / "other")
    command = ["tag", many(tmp_path / "in.jsonl", 2), "--precision", "fp32", "-o", output, "--resume"]
    assert "it was begun with model_digest" in cli(*command, "--model", tmp_path / "other")[2]


def test_the_record_tells_a_bundled_model_from_a_users(cli, tag, tmp_path):
    source = many(tmp_path / "in.jsonl", 1)
    cli("tag", source, "--model", "small", "-o", tmp_path / "bundled.csv")
    tag(source, "-o", tmp_path / "own.csv")
    bundled, own = (tagged_files.run_of(tmp_path / f"{name}.csv").model for name in ("bundled", "own"))
    assert (bundled.name, bundled.origin, own.origin, bundled.digest != own.digest) == ("small", "bundled", "user", 1)


def test_an_empty_input_does_not_replace_a_result(tag, tmp_path):
    tag(many(tmp_path / "in.jsonl", 1), "-o", output := tmp_path / "out.csv")
    before = output.read_bytes()
    (tmp_path / "empty.csv").write_text("id,text\n")
    status, _, errors = tag(tmp_path / "empty.csv", "-o", output, "--overwrite")
    assert (status, "stays as it is" in errors, output.read_bytes()) == (2, True, before)


def test_rows_of_single_sentences_need_their_ids_or_a_confirmation(tag, tmp_path):
    source = write_lines(tmp_path / "in.jsonl", [{"text": f"The city said {n} things."} for n in range(30)])
    status, _, errors = tag(source)
    assert (status, "--id-column" in errors, "--whole-texts" in errors) == (2, True, True)
    assert len(tag(source, "--whole-texts")[1].splitlines()) == 30


def test_relate_offers_no_tagger(cli):
    shown = cli("relate", "--help")[1]
    assert [word in shown for word in ("relation classifier", "multilingual", "general")] == [True, False, False]
