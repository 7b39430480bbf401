import io
import json
import shutil

import pandas as pd
import pytest
import yaml

from discourse_hf import load_corpus, load_tagger, sample, shares, to_frame
from discourse_hf.models.training_record import RECORD_FILE

from ..analysis.archives import make_archive
from ..processes import python
from ..tiny import make_documents


@pytest.fixture
def roles(tmp_path):
    archive = make_archive(200)
    path = archive.write(tmp_path / "roles.csv")
    archive.coded(sample(path, 30, by="outlet")).to_csv(tmp_path / "done.csv", index=False)
    return path


def test_shares_go_to_a_file_or_a_pipe_and_findings_are_printed(cli, roles, tmp_path):
    options = ["--by", "outlet", "--checked", tmp_path / "done.csv", "--compare", "Post,Herald"]
    status, printed, _ = cli("shares", roles, *options, "--output", tmp_path / "shares.csv")
    table = shares(roles, by="outlet", checked=tmp_path / "done.csv", compare="Post,Herald")
    assert status == 0
    assert f"{table.attrs['differences'][2]['low']:+.4f}" in printed
    assert f"{table.attrs['agreement'][0]['kappa']:.3f}" in printed
    assert table.attrs["advice"][0] in printed
    _, piped, errors = cli("shares", roles, *options)
    assert printed in errors
    gaps = pd.read_csv(tmp_path / "shares_differences.csv").drop(columns="cautions")
    pd.testing.assert_frame_equal(gaps, pd.DataFrame(table.attrs["differences"]), atol=1e-6)
    for source in (tmp_path / "shares.csv", io.StringIO(piped)):
        pd.testing.assert_frame_equal(pd.read_csv(source).drop(columns="cautions"), table, atol=1e-6)


def test_a_coders_work_and_the_input_are_never_replaced_unasked(cli, roles, tmp_path):
    done = tmp_path / "done.csv"
    before = done.read_bytes()
    for arguments, message in (
        (["sample", roles, "--articles", 5, "-o", done], "never replaced"),
        (["sample", roles, "--articles", 5, "-o", done, "--overwrite"], "never replaced"),
        (["shares", roles, "-o", done, "--overwrite"], "never replaced"),
        (["shares", roles, "--checked", done, "-o", done, "--overwrite"], "both an input and the output"),
        (["shares", roles, "--confidence", 95], "such as 0.95"),
        (["shares", tmp_path / "none.csv"], "does not exist"),
    ):
        status, _, errors = cli(*arguments)
        assert (status, message in errors, done.read_bytes()) == (2, True, before)


def test_every_option_of_the_questions_reaches_python(cli, roles, tmp_path):
    status, printed, _ = cli(
        "sample", roles, "--sentences", 300, "--coder", "First", "--detect", 20, "-o", path := tmp_path / "s.csv"
    )
    assert (status, "For 20 points it takes about" in printed) == (0, True)
    rows = pd.read_csv(path)
    make_archive(200).coded(rows.assign(drawn=rows["drawn"].eq("yes"))).to_csv(path, index=False)
    for arguments, options in (
        (["--merge", "news=main_event,current_context"], {"merge": {"news": ["main_event", "current_context"]}}),
        (["--without", "main_event", "--by", "sentence:half"], {"without": "main_event", "by": "sentence:half"}),
        (["--per-article", "--by", "outlet"], {"per_article": True, "by": "outlet"}),
    ):
        _, piped, errors = cli("shares", roles, "--checked", path, *arguments)
        table = pd.read_csv(io.StringIO(piped)).drop(columns="cautions")
        pd.testing.assert_frame_equal(table, shares(roles, checked=path, **options), atol=1e-6)
        assert "First" in errors


def test_encoding_applies_to_the_files_that_are_not_utf8(cli, tmp_path):
    table = pd.DataFrame({"id": range(40), "text": "Było tak.", "label": ["tło", "sąd"] * 20})
    table.to_csv(tmp_path / "labels.csv", index=False)
    drawn = sample(table, 40)
    drawn.assign(checked_label="sąd").to_csv(tmp_path / "check.csv", index=False, encoding="iso8859-2")
    options = ["--checked", tmp_path / "check.csv", "--encoding", "iso8859-2"]
    status, piped, _ = cli("shares", tmp_path / "labels.csv", *options)
    assert (status, pd.read_csv(io.StringIO(piped))[["label", "share"]].to_numpy().tolist()) == (
        0,
        [["sąd", 1], ["tło", 0]],
    )


def test_a_team_gets_alpha_the_accuracy_by_group_and_its_disagreements(cli, roles, tmp_path):
    done = pd.read_csv(tmp_path / "done.csv")
    done.assign(checked_label=done["checked_label"].shift().bfill(), coder="Second").to_csv(
        tmp_path / "second.csv", index=False
    )
    options = ["--checked", tmp_path / "done.csv", "--checked", tmp_path / "second.csv", "--by", "outlet"]
    status, _, errors = cli("shares", roles, *options, "--disagreements", tmp_path / "disputed.xlsx")
    differing = (done["checked_label"] != done["checked_label"].shift().bfill()).sum()
    assert status == 0
    assert all(
        words in errors for words in ("Krippendorff's alpha", "accuracy in each group", f"Wrote {differing} disag")
    )
    status, piped, _ = cli("shares", roles, *options, "--per-sentence")
    assert (status, pd.read_csv(io.StringIO(piped))["is_checked"].sum()) == (0, len(done))


def test_a_model_whose_training_is_unknown_helps_only_a_sample_of_its_own_output(cli, saved_tagger, tmp_path):
    articles, roles = tmp_path / "articles.jsonl", tmp_path / "roles.parquet"
    articles.write_text("\n".join(map(json.dumps, make_documents(60, task="role"))))
    # A model from the Hub comes without the record of its training.
    model = shutil.copytree(saved_tagger, tmp_path / "model", ignore=shutil.ignore_patterns(RECORD_FILE))
    assert cli("tag", articles, "--model", model, "--precision", "fp32", "-o", roles)[0] == 0
    frame = pd.read_parquet(roles)
    labels = frame.set_index(["id", "sentence"])["label"]
    earlier, later = (
        drawn.assign(checked_label=labels[list(zip(drawn["id"], drawn["sentence"], strict=True))].to_numpy())
        for drawn in (sample(frame, 12), sample(roles, 12))
    )
    assert {*earlier["id"]} != {*later["id"]}
    unassisted, assisted = (shares(roles, checked=checked).attrs for checked in (earlier, later))
    assert any("not known whether the model has learnt" in caution for caution in unassisted["cautions"])
    assert ("prediction-powered" in unassisted["method"], unassisted["agreement"]) == (False, [])
    assert ("prediction-powered" in assisted["method"], assisted["agreement"][0]["micro_f1"]) == (True, 1)


def test_both_commands_say_that_shards_are_adding_to_the_file(cli, saved_tagger, tmp_path, monkeypatch):
    monkeypatch.setattr("discourse_hf.results.survey._MOST_PER_BLOCK", 5)
    articles, roles = tmp_path / "articles.jsonl", tmp_path / "roles.csv"
    lines = list(map(json.dumps, make_documents(30, task="role")))
    for count, options in ((10, []), (30, ["--resume", "--shard", "1/2"])):
        articles.write_text("\n".join(lines[:count]))
        assert cli("tag", articles, "--model", saved_tagger, "--precision", "fp32", "-o", roles, *options)[0] == 0
    assert any("is unfinished" in caution for caution in shares(roles).attrs["cautions"])
    assert "is unfinished" in cli("sample", roles, "--articles", 3, "-o", tmp_path / "check.csv")[2]


def test_no_escape_byte_reaches_the_terminal(cli, tmp_path):
    path = tmp_path / "roles.csv"
    to_frame(make_archive(4).articles).replace({"Post": "\x1b[2J"}).assign(**{"\x1b[1m": 1}).to_csv(path, index=False)
    for command in (["sample", "--articles", 4, "--by", "outlet"], ["shares", "--by", "nope"]):
        errors = "".join(cli(*command, path, "-o", tmp_path / "shares.csv", "--overwrite")[1:])
        assert ("\x1b" in errors, "\ufffd[" in errors) == (False, True)


@pytest.mark.slow
def test_neither_command_imports_torch(roles, tmp_path):
    pytest.importorskip("matplotlib")
    script = """import contextlib, sys
sys.argv[0] = "discourse-hf"
from discourse_hf.cli.main import main
for command in ("sample roles.csv --articles 5 -o a.xlsx", "shares roles.csv --checked done.csv -o a.html"):
    with contextlib.suppress(SystemExit):
        main(command.split())
assert not {"torch", "transformers", "datasets"} & set(sys.modules)"""
    python("-c", script, cwd=tmp_path)
    assert {path.name for path in tmp_path.glob("a.*")} == {"a.xlsx", "a.html"}


@pytest.mark.slow
@pytest.mark.parametrize("task", ["role", "topics"])
def test_a_sorted_half_done_sample_scores_and_trains_a_model(cli, saved_tagger, tmp_path, task):
    documents = {row["id"]: row for row in make_documents(30, task=task)}
    articles, roles, check = (tmp_path / name for name in ("articles.jsonl", "roles.csv", "check.xlsx"))
    articles.write_text("\n".join(map(json.dumps, documents.values())))
    model = ["--model", saved_tagger, "--precision", "fp32"]
    assert cli("tag", articles, *model, "--task", task, "-o", roles)[0] == 0
    assert cli("sample", roles, "--articles", 24, "-o", check)[0] == 0
    rows = pd.read_excel(check)
    typed = [", ".join(documents[row.id]["labels"][row.sentence - 1]).title() or "none" for row in rows.itertuples()]
    rows["checked_label"] = pd.Series(typed[:50])
    rows.sort_values("text").to_excel(check, index=False)

    for row in load_corpus("checked", check)["train"]:
        assert [row[key] for key in ("headline", "sentences")] == [
            documents[row["id"]][key] for key in ("headline", "sentences")
        ]
    scores = json.loads(cli("evaluate", *model, "--checked", check, "--json")[1])
    (agreement,) = shares(roles, checked=check).attrs["agreement"]
    assert (scores["task"], scores["support"]) == (task, 50)
    assert [scores["micro_f1"], scores["macro_f1"]] == pytest.approx([agreement["micro_f1"], agreement["macro_f1"]])
    low, high = scores["intervals"]["micro_f1"]
    assert low < scores["micro_f1"] < high
    assert (
        f"{100 * low:.1f} to {100 * high:.1f}" in cli("evaluate", *model, "--corpus", "checked", "--data-dir", check)[1]
    )
    assert (
        "Choose another model" in cli("evaluate", *model, "--checked", check, "--task", *{"role", "topics"} - {task})[2]
    )

    training = {"output_dir": str(tmp_path / "run"), "frozen_cache_gb": 0, "num_train_epochs": 1, "bf16": False}
    tasks = [{"corpus": "checked", "name": task, "data_dir": "check.xlsx"}]
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text(yaml.safe_dump({"start_from": str(saved_tagger), "tasks": tasks, "training": training}))
    assert cli("train", recipe)[0] == 0
    old, new = load_tagger(saved_tagger), load_tagger(tmp_path / "run/model")
    assert new.config.task(None)["labels"] == old.config.task(task)["labels"]
    assert not new.heads[0].weight.equal(old.heads[old.config.task_index(task)].weight)

    assert cli("tag", articles, "--model", tmp_path / "run/model", "-o", roles, "--overwrite")[0] == 0
    status, _, errors = cli("shares", roles, "--checked", check)
    assert (status, "without its help" in errors) == (0, True)
    assert shares(roles, checked=check)["articles"][0] == 30
    assert sample(roles, 30)["id"].nunique() == 30
