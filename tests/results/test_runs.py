"""The record of a run, and runs that are moved, edited, stopped or robbed of their parts."""

import json
import os
import shutil
import threading
from dataclasses import replace

import openpyxl
import pandas as pd
import pytest

from discourse_hf import shares
from discourse_hf.models.errors import UserError
from discourse_hf.results import exports
from discourse_hf.results.parts import Parts, parts_folder
from discourse_hf.results.run_record import RECORD_KEY, record_file
from discourse_hf.results.tagged_files import run_of, unfinished_remark

from .labellers import FORMATS, WordLabeller, make_entries, run

GROWING = ["jsonl", "csv", "html"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_record_travels_with_its_output(tmp_path, suffix):
    awkward = {"rules": "--> <b> _x000D_ é " * 40}
    run(make_entries(3), tmp_path / "here" / f"out.{suffix}", WordLabeller(settings=awkward))
    folder = (tmp_path / "here").rename(tmp_path / "there")
    record = run_of(folder / f"out.{suffix}")
    assert (record.model, record.items, record.rows) == (WordLabeller().layout.model, 3, 6)
    assert (record.settings["rules"], record.is_edited) == (awkward["rules"], False)
    beside = [f"out.{suffix}.run-record"] if suffix in ("jsonl", "csv", "txt") else []
    assert sorted(os.listdir(folder)) == [f"out.{suffix}", *beside]


@pytest.mark.parametrize("how", [{"resume": True}, {"shard": "1/1"}])
@pytest.mark.parametrize("suffix", GROWING)
def test_a_moved_output_is_added_to_only_by_its_own_model(tmp_path, suffix, how):
    run(make_entries(2), tmp_path / "here" / f"out.{suffix}")
    output = (tmp_path / "here").rename(tmp_path / "there") / f"out.{suffix}"
    with pytest.raises(UserError, match="begun with model_digest = first"):
        run(make_entries(5), output, WordLabeller(digest="second"), **how)
    assert run(make_entries(5), output, **how).labelled == 3
    run(make_entries(5), whole := tmp_path / f"whole.{suffix}")
    assert (output.read_bytes(), run_of(output)) == (whole.read_bytes(), run_of(whole))


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_nothing_is_added_without_the_record_or_with_anothers(tmp_path, suffix):
    run(make_entries(2), first := tmp_path / f"first.{suffix}")
    run(make_entries(2, "A vote."), other := tmp_path / f"other.{suffix}")
    moved = first.rename(tmp_path / f"moved.{suffix}")
    with pytest.raises(UserError, match=f"no record of its run.*Put moved.{suffix}.run-record beside it"):
        run(make_entries(3), moved, resume=True)
    shutil.copy(record_file(other), record_file(moved))
    with pytest.raises(UserError, match="was edited"):
        run(make_entries(3), moved, resume=True)
    for text, message in (("{", "is damaged"), ('{"format_version": 1}', "damaged"), ('{"format_version": 9}', "Upg")):
        record_file(moved).write_text(text)
        with pytest.raises(UserError, match=message):
            run(make_entries(3), moved, resume=True)
    assert run(make_entries(3), moved, overwrite=True).labelled == 3


def test_an_edit_of_the_same_size_and_a_workbook_that_was_saved_again_are_noticed(tmp_path):
    run(make_entries(2), table := tmp_path / "out.csv")
    table.write_bytes(table.read_bytes().replace(b"a1", b"a9"))
    run(make_entries(2), workbook := tmp_path / "out.xlsx")
    openpyxl.load_workbook(workbook).save(workbook)
    assert [(run_of(path).model.name, run_of(path).is_edited) for path in (table, workbook)] == [("words", True)] * 2


@pytest.mark.parametrize("change", [{"id": "other"}, {"kept": {"outlet": "z"}}, {"headline": "New"}, {"start": 2}])
@pytest.mark.parametrize("first", [{}, {"shard": "1/2"}])
@pytest.mark.parametrize("then", [{"resume": True}, {"shard": "2/2"}])
def test_any_edit_of_a_finished_article_is_refused(tmp_path, change, first, then):
    run(make_entries(4), output := tmp_path / "out.csv", **first)
    entries = make_entries(6)
    entries[2] = replace(entries[2], **change)
    with pytest.raises(UserError, match="its article 3 differs from the input's"):
        run(entries, output, **then)


def test_the_record_of_a_long_run_stays_small_and_says_where_an_edit_lies(tmp_path):
    entries, labeller = make_entries(1000, "A vote."), WordLabeller(block_characters=10**6)
    run(entries, output := tmp_path / "out.jsonl", labeller)
    assert record_file(output).stat().st_size < 2000
    entries[505] = replace(entries[505], id="other")
    with pytest.raises(UserError, match="its articles 501 to 520 differ"):
        run(entries, output, labeller, resume=True)


@pytest.mark.parametrize(("precision", "number_format", "goes_on"), [("auto", "b", 1), ("fp32", "a", 1), ("b", "b", 0)])
def test_a_run_goes_on_under_the_same_precision_or_number_format(tmp_path, precision, number_format, goes_on):
    first = WordLabeller(settings={"precision": "auto", "number_format": "a"})
    run(make_entries(2), output := tmp_path / "out.csv", first, shard="1/2")
    second = WordLabeller(settings={"precision": precision, "number_format": number_format})
    if goes_on:
        assert run(make_entries(2), output, second, shard="2/2").missing == 0
    else:
        with pytest.raises(UserError, match="begun with precision = auto"):
            run(make_entries(2), output, second, shard="2/2")


@pytest.mark.parametrize("entries", [[], make_entries(2, ""), make_entries(2, "It is unclear.")])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_old_output_stays_when_nothing_was_labelled(tmp_path, suffix, entries):
    run(make_entries(2), output := tmp_path / f"out.{suffix}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(UserError, match="stays as it is"):
        run(entries, output, overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("how", [{"overwrite": True}, {"resume": True}, {"shard": "1/1"}])
@pytest.mark.parametrize("lost", ["folder", "folder at the end", "part", "never written"])
def test_lost_parts_are_an_error(tmp_path, monkeypatch, how, lost):
    run(make_entries(2), output := tmp_path / "out.csv")
    before, write = output.read_bytes(), Parts.write

    def losing(self, block, table):
        if lost == "never written":
            raise FileNotFoundError
        write(self, block, table)
        if lost == "part":
            min(self.folder.glob("*.arrow")).unlink()
        elif lost == "folder" or block.stop == 5:
            shutil.rmtree(self.folder)

    monkeypatch.setattr(Parts, "write", losing)
    with pytest.raises(UserError, match="was not written"):
        run(make_entries(5), output, **how)
    assert output.read_bytes() == before


def test_a_shard_whose_twin_has_finished_the_run_ends_quietly(tmp_path):
    output = tmp_path / "out.csv"
    slow = WordLabeller(before_each_block=lambda items: run(make_entries(2), output, shard="1/1"))
    assert run(make_entries(2), output, slow, shard="1/1").missing == 0
    assert (run_of(output).items, parts_folder(output).exists()) == (2, False)


def test_a_run_that_was_killed_after_writing_adds_nothing_twice(tmp_path, monkeypatch):
    run(make_entries(2), output := tmp_path / "out.jsonl")
    run(make_entries(4), output, shard="1/2")
    with monkeypatch.context() as patch:
        patch.setattr(Parts, "remove", lambda self: None)
        run(make_entries(4), output, shard="2/2")
    assert run(make_entries(4), output, resume=True).labelled == 0
    assert (len(output.read_text().splitlines()), parts_folder(output).exists()) == (4, False)


def test_a_file_that_changes_or_appears_during_the_run_is_kept(tmp_path):
    output = tmp_path / "out.csv"
    intruding = WordLabeller(before_each_block=lambda items: output.write_text("precious"))
    with pytest.raises(UserError, match="was not there at the start"):
        run(make_entries(2), output, intruding)
    output.rename(tmp_path / "precious.csv")
    assert run(make_entries(2), output, resume=True).labelled == 0
    with pytest.raises(UserError, match="has changed since this run began"):
        run(make_entries(3), output, intruding, resume=True)
    assert output.read_text() == "precious"


def test_a_finished_file_to_which_shards_add_gets_a_remark(tmp_path):
    run(make_entries(2), output := tmp_path / "out.csv")
    assert unfinished_remark(output) is None
    run(make_entries(6), output, shard="1/2")
    assert unfinished_remark(output) in shares(output).attrs["cautions"]
    run(make_entries(6), output, shard="2/2")
    assert unfinished_remark(output) is None


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_all_that_is_written_beside_a_private_output_is_private(tmp_path, monkeypatch):
    run(make_entries(2), output := tmp_path / "out.csv")
    for path in tmp_path.iterdir():
        path.chmod(0o600)
    block, modes = exports.CsvExport.block, {}

    def watching(self, table):
        modes.update({path: path.stat().st_mode for path in tmp_path.rglob("*") if path.stat().st_size})
        return block(self, table)

    monkeypatch.setattr(exports.CsvExport, "block", watching)
    run(make_entries(3), output, resume=True)
    modes[record_file(output)] = record_file(output).stat().st_mode
    assert {".arrow", ".partial", ".parts"} <= {path.suffix for path in modes}
    assert [path for path, mode in modes.items() if mode & 0o077] == []


def test_the_next_run_removes_what_a_killed_one_was_writing(tmp_path):
    (folder := tmp_path / f".out[1].csv.{'a' * 32}.partial").mkdir()
    (folder / "new").write_text("half")
    run(make_entries(1), tmp_path / "out[1].csv")
    assert not list(tmp_path.glob(".*"))


def test_a_failure_starts_no_further_job_and_keeps_those_in_flight(tmp_path):
    started, is_running, is_stopped = [], threading.Event(), threading.Event()

    def before_each_block(items):
        started.append(items[0].id)
        if items[0].id == "a1":
            assert is_running.wait(30)
            raise UserError("the key is wrong")
        is_running.set()
        assert is_stopped.wait(30)

    labeller = WordLabeller(before_each_block=before_each_block)
    labeller.stop = is_stopped.set
    with pytest.raises(UserError, match="the key is wrong"):
        run(make_entries(20), output := tmp_path / "out.jsonl", labeller, workers=2)
    assert sorted(started) == ["a0", "a1"]
    assert run(make_entries(20), output, resume=True, workers=3).earlier == 1
    assert [json.loads(line)["id"] for line in output.read_text().splitlines()] == [f"a{n}" for n in range(20)]


def test_a_run_that_fails_at_once_leaves_nothing(tmp_path):
    def refuse(items):
        raise UserError("the key is wrong")

    with pytest.raises(UserError, match="the key is wrong"):
        run(make_entries(3), tmp_path / "out.csv", WordLabeller(before_each_block=refuse))
    assert not list(tmp_path.iterdir())


def test_a_frame_can_carry_the_record(tmp_path):
    run(make_entries(2), output := tmp_path / "out.csv")
    frame = pd.read_csv(output)
    assert run_of(frame) is None
    frame.attrs[RECORD_KEY] = run_of(output).to_json()
    assert (run_of(frame), run_of(frame[1:]).is_edited) == (run_of(output), True)
