"""Which files are ours, and which the guard lets a command replace."""

import gzip
import json
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from discourse_hf import sample, shares
from discourse_hf.models.errors import UserError
from discourse_hf.reading.inputs import find_inputs
from discourse_hf.reading.sources import list_files
from discourse_hf.results.guard import check_output
from discourse_hf.results.own_files import is_own_file

from ..analysis.archives import make_archive
from .labellers import FORMATS, make_entries, run

FIXTURES = Path(__file__).parent.parent / "fixtures"
WRITTEN = [
    path
    for pattern in ("roles.*", "relations.*", "sample.*", "shares.*")
    for path in sorted(FIXTURES.glob(f"outputs_*/{pattern}"))
    if path.suffix != ".note"
]
SPAN = {"text": "Anna", "start": 0, "end": 4, "label": "PERSON"}
USERS_FILES = {
    "entities.jsonl": json.dumps({"id": 1, "text": "Anna won.", "entities": [SPAN]}),
    "scored.jsonl": json.dumps({"id": 1, "text": "Anna won.", "score": 0.5, "scores": {"a": 1}}),
    "gold.jsonl": json.dumps({"id": 1, "headline": "Vote", "sentences": [SPAN]}),
    "ready.jsonl": json.dumps({"id": 1, "headline": "Vote", "language": "en", "sentences": ["Anna won."]}),
    "pairs.jsonl": json.dumps({"id": 1, "arg1": "a", "arg2": "b", "label": "cause"}),
    "gold.csv": '"id","sentence","text","start","end","label"\n1,1,"Anna won.",0,9,"event"\n',
    "page.html": "<!doctype html><html><head><title>Relations: a thaw</title></head><p>Talks resumed.</p></html>",
    "prices.txt": "Prices rose on Monday.\n  oil 0.25  up\nTraders were calm.\n",
    "empty.csv": "",
    "broken.xlsx": "PK\x03\x04 and no more",
}


def is_own(path):
    return is_own_file(*list_files(path))


@pytest.mark.parametrize("path", WRITTEN, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_what_earlier_releases_wrote_is_ours(path):
    assert is_own(path)


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_output_without_scores_is_ours(tmp_path, suffix):
    run([*make_entries(1, ""), *make_entries(2)], output := tmp_path / f"out.{suffix}")
    assert is_own(output)


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "txt"])
def test_a_record_vouches_only_for_the_file_that_its_run_wrote(tmp_path, suffix):
    run([], output := tmp_path / f"out.{suffix}")
    assert is_own(output)
    output.write_text('{"text": "An article."}')
    assert not is_own(output)


@pytest.mark.parametrize("name", USERS_FILES)
def test_a_users_file_that_resembles_ours_is_not(tmp_path, name):
    (tmp_path / name).write_text(USERS_FILES[name])
    assert not is_own(tmp_path / name)


def test_all_our_files_in_an_archive_are_passed_over_with_a_remark(tmp_path, caplog):
    archive = make_archive(40)
    tagged = archive.write(tmp_path / "roles.csv")
    checked = archive.coded(sample(tagged, articles=40))
    for suffix in ("csv", "xlsx", "html"):
        sample(tagged, 20, output=tmp_path / f"check.{suffix}")
        shares(tagged, by="outlet", compare="outlet", checked=checked, output=tmp_path / f"shares.{suffix}")
    shares(tagged, checked=checked, per_article=True, output=tmp_path / "per_article.csv")
    shares(tagged, checked=checked, per_sentence=True, output=tmp_path / "per_sentence.csv")
    checked.rename(columns=str.title).to_csv(tmp_path / "saved_again.csv", sep=";", index=False)
    checked.to_csv(tmp_path / "unicode.txt", sep="\t", index=False, encoding="utf-16")
    (tmp_path / "roles.csv.gz").write_bytes(gzip.compress(tagged.read_bytes()))
    with zipfile.ZipFile(tmp_path / "old.zip", "w") as packed:
        packed.write(tmp_path / "check.xlsx", "check.xlsx")
    run(make_entries(2), tmp_path / "labels.jsonl")
    (tmp_path / "articles.jsonl").write_text(USERS_FILES["entities.jsonl"])
    caplog.clear()
    files = find_inputs([str(tmp_path)], scratch=tmp_path, is_own=is_own_file)
    assert [file.path.name for file in files] == ["articles.jsonl"]
    assert ["passed over files that discourse-hf wrote" in message for message in caplog.messages] == [True]
    for name in (
        "check.csv",
        "check.xlsx",
        "shares.csv",
        "shares.xlsx",
        "shares.html",
        "per_article.csv",
        "per_sentence.csv",
    ):
        check_output(tmp_path / name, overwrite=True)


def save(frame, path, kind):
    if kind == "xlsx":
        with pd.ExcelWriter(path.with_suffix(".xlsx")) as workbook:
            pd.DataFrame({"note": ["Read this first."]}).to_excel(workbook, sheet_name="notes")
            frame.to_excel(workbook, sheet_name="mine", index=False)
        path.with_suffix(".xlsx").rename(path)
    elif kind == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif kind == "parquet":
        frame.to_parquet(path)
    elif kind == "excel text":
        frame.to_csv(path, sep="\t", index=False, encoding="utf-16")
    else:
        path.write_text(("Sample of May\n\n" if kind == "titled" else "") + frame.to_csv(sep=";", index=False))
    return path


@pytest.mark.parametrize("name", ["check.csv", "check.dat"])
@pytest.mark.parametrize("kind", ["csv", "titled", "excel text", "xlsx", "jsonl", "parquet"])
@pytest.mark.parametrize("column", ["checked_label", "Checked Label", "speech.checked_label"])
def test_a_coders_labels_are_never_replaced_in_any_format(tmp_path, name, kind, column):
    frame = pd.DataFrame({"id": ["a"] * 3, "sentence": [1, 2, 3], "text": ["A vote."] * 3, column: ["", "", ""]})
    check_output(save(frame, tmp_path / name, kind), overwrite=True)
    path = save(frame.assign(**{column: ["", "", "vote"]}), tmp_path / name, kind)
    with pytest.raises(UserError, match="holds a coder's labels"):
        check_output(path, overwrite=True)


def test_a_workbook_with_a_sheet_for_each_coder_or_with_a_password_is_kept(tmp_path):
    workbook = openpyxl.Workbook()
    for coder, label in (("first", None), ("second", "vote")):
        sheet = workbook.create_sheet(coder)
        sheet.append(["id", "sentence", "checked_label"])
        sheet.append(["a", 1, label])
    workbook.save(tmp_path / "both.xlsx")
    (tmp_path / "locked.xlsx").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))
    for name in ("both.xlsx", "locked.xlsx"):
        with pytest.raises(UserError, match="a coder's labels"):
            check_output(tmp_path / name, overwrite=True)


@pytest.mark.parametrize("command", ["tag", "relate"])
@pytest.mark.parametrize("option", ["--overwrite", "--resume", "--shard=1/1"])
def test_no_command_replaces_a_coders_file(cli, tmp_path, command, option):
    (output := tmp_path / "check.csv").write_text(before := "id,sentence,checked_label\na,1,vote\n")
    status, _, errors = cli(command, FIXTURES / "outputs_e883d80/articles.jsonl", "-o", output, option)
    assert (status, "holds a coder's labels" in errors, output.read_text()) == (2, True, before)


def test_a_users_file_among_the_inputs_is_not_taken_for_an_old_output(cli, tmp_path):
    shutil.copy(FIXTURES / "outputs_e883d80/articles.jsonl", tmp_path)
    (output := tmp_path / "entities.jsonl").write_text(USERS_FILES["entities.jsonl"])
    status, _, errors = cli("tag", tmp_path, "-o", output, "--overwrite")
    assert (status, "both an input and the output" in errors) == (2, True)


def test_what_else_the_guard_refuses(tmp_path):
    (path := tmp_path / "a.csv").write_text("precious")
    (link := tmp_path / "link.csv").hardlink_to(path)
    for target, options, message in (
        (tmp_path, {"overwrite": True}, "is a folder"),
        (link, {"overwrite": True, "inputs": [pd.DataFrame(), None, path]}, "both an input and the output"),
        (path, {"overwrite": False}, "Replace it with --overwrite"),
        (path, {"overwrite": None, "option": "--predictions"}, "exists. Give --predictions another name"),
    ):
        with pytest.raises(UserError, match=message):
            check_output(target, **options)
