import csv
import json
import re
from functools import partial

import pandas as pd
import pytest
import torch
from selectolax.lexbor import LexborHTMLParser

import discourse_hf
from discourse_hf import MultitaskArguments, MultitaskTrainer, RelationClassifier

from ..corpora.made_up import write_folder
from ..corpora.made_up_pairs import PDTB2
from ..processes import ROOT, launch
from ..tiny import EVERYTHING, RELATION, RELATION_SIZES, make_classifier, make_documents, make_pairs


@pytest.fixture(scope="module")
def model(encoder, tmp_path_factory):
    make_classifier(encoder).save_pretrained(folder := tmp_path_factory.mktemp("relations"))
    return folder


def paper_recipe(encoder, folder):
    # Each section gets words of its own, since a score leaves out the copies of training pairs.
    words = iter([b"city", b"storm", b"vote", b"mayor", b"bridge"])
    files = {name: re.sub(rb"\b(shut|ate|rained|late)\b", next(words), text) for name, text in PDTB2["pdtb"].items()}
    data = write_folder(folder / "data", files)
    sizes = [word for key, value in RELATION_SIZES.items() for word in (f"--{key}", value)]
    places = ["--tasks.pdtb2.data_dir", data, "--tasks.explicit.data_dir", data, "--output_dir", folder / "run"]
    return [
        ROOT / "examples/recipes/pdtb2_paper.yaml",
        "--encoder",
        encoder,
        *sizes,
        *places,
        "--num_train_epochs",
        2,
        "--bf16",
        "false",
    ]


@pytest.mark.slow
def test_it_learns_with_every_part_switched_on(encoder, tmp_path):
    rates = {"learning_rate": 3e-3, "head_learning_rate": 1e-2}
    args = MultitaskArguments(
        output_dir=str(tmp_path),
        frozen_cache_dir=str(tmp_path),
        per_device_train_batch_size=16,
        logging_steps=10,
        bf16=False,
        **rates,
    )
    trainer = MultitaskTrainer(
        make_classifier(encoder, **EVERYTHING, latent_size=16, lstm_size=16, filters=16),
        args,
        train_dataset=make_pairs(300),
        eval_dataset=make_pairs(40, 1),
    )
    anchors = trainer.model.heads[0].anchors.clone()
    trainer.train()
    assert trainer.score()["relation"]["accuracy"] > 0.8
    assert trainer.model.heads[0].anchors.equal(anchors)
    assert {"kl", "active_units", "reconstruction", "sigma", "risk", "risk_without_input"} <= set(
        trainer.state.log_history[0]
    )
    last = [entry for entry in trainer.state.log_history if "risk" in entry][-1]
    assert last["risk"] < last["risk_without_input"] - 0.5


@pytest.mark.slow
def test_the_papers_recipe_on_a_made_up_pdtb(cli, encoder, tmp_path):
    arguments, run = paper_recipe(encoder, tmp_path), tmp_path / "run"
    assert cli("train", *arguments, "--do_predict", "--keep_checkpoints")[0] == 0
    trained = RelationClassifier.from_pretrained(run / "model")
    assert trained.config.task("explicit")["connectives"] == ["but"]
    transferred = RelationClassifier.from_pretrained(run / "transfer/checkpoint-1")
    torch.testing.assert_close(trained.heads[1].state_dict(), transferred.heads[1].state_dict(), atol=0, rtol=0)
    assert 'pipeline("discourse-relation"' in (run / "model/README.md").read_text()

    options = ["--model", run / "model", "--corpus", "pdtb2", "--data-dir", tmp_path / "data", "--precision", "fp32"]
    scores, expected = (
        json.loads(cli("evaluate", *options, "--json")[1]),
        json.loads((run / "metrics.json").read_text()),
    )
    assert {key: scores[key] for key in expected["test"]["pdtb2"]} == expected["test"]["pdtb2"]
    assert "Scored on fewer than 5 examples" in cli("evaluate", *options)[1]

    assert cli("train", *arguments, "--resume_from_checkpoint")[0] == 0
    torch.testing.assert_close(RelationClassifier.from_pretrained(run / "model").state_dict(), trained.state_dict())


@pytest.mark.slow
def test_transfer_and_the_vae_in_two_processes(encoder, tmp_path):
    launch(2, ROOT / "examples/run_relations.py", *paper_recipe(encoder, tmp_path), "--per_device_train_batch_size", 1)
    run = json.loads((tmp_path / "run/metrics.json").read_text())["run"]
    assert (run["processes"], run["steps"]) == (2, 4)


def test_the_demonstration_as_a_low_rank_run(cli, encoder, tmp_path):
    options = [
        "--encoder",
        encoder,
        "--output_dir",
        tmp_path,
        "--frozen_cache_gb",
        0,
        "--num_train_epochs",
        1,
        "--bf16",
        "false",
    ]
    assert cli("train", ROOT / "examples/recipes/demo_relations.yaml", *options, "--low_rank.rank", 2)[0] == 0
    whole, delta = (
        cli("relate", ROOT / "examples/data/demo_pairs.csv", "--model", tmp_path / name)[1]
        for name in ("model", "delta")
    )
    assert (len(whole.splitlines()), delta) == (24, whole)


def test_a_table_without_splits_is_scored_whole(cli, model, tmp_path):
    rows = [{"arg1": pair["arg1"], "arg2": pair["arg2"], "label": pair["labels"][0]} for pair in make_pairs(12)]
    pd.DataFrame(rows).to_csv(table := tmp_path / "new.csv", index=False)
    options = ["--model", model, "--task", "relation", "--corpus", "pair_table", "--data-dir", table]
    status, output, _ = cli("evaluate", *options, "--json")
    assert (status, json.loads(output)["support"]) == (0, 12)


def test_relate_a_table(cli, model, tmp_path):
    (tmp_path / "in.csv").write_text("Pairs\nID;Arg1;Arg2;label\n7;=the city;a storm;x\n8;;a vote;y\n")
    status, _, errors = cli(
        "relate", tmp_path / "in.csv", "--model", model, "-o", tmp_path / "out.csv", "--keep", "label"
    )
    assert (status, "in.csv, line 4: 'arg1' is missing or empty" in errors) == (1, True)
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    expected = RelationClassifier.from_pretrained(model).predict({"arg1": "=the city", "arg2": "a storm"})
    assert (row["id"], row["arg1"], row["input_label"], row["label"]) == ("7", "'=the city", "x", expected["label"])
    assert cli("relate", tmp_path / "in.csv", "--model", model, "-o", tmp_path / "out.csv")[0] == 2


def test_relate_neighbouring_sentences(cli, model, saved_tagger, tmp_path):
    text = "It rained. We left. Then we ate."
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": text}))
    rows = [json.loads(line) for line in cli("relate", tmp_path / "a.jsonl", "--model", model)[1].splitlines()]
    assert [(row["arg2"], text[row["start"] : row["end"]]) for row in rows] == [
        ("We left.", text[:19]),
        ("Then we ate.", text[11:]),
    ]
    assert "not a trained RelationClassifier" in cli("relate", tmp_path / "a.jsonl", "--model", saved_tagger)[2]


def test_relate_to_standard_output(cli, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("arg1,arg2\na vote,a storm\n")
    status, output, _ = cli("relate", "in.csv", "--model", model, "-o", "-")
    assert (status, json.loads(output)["arg2"], len(list(tmp_path.iterdir()))) == (0, "a storm", 1)


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "html"])
def test_relate_adds_to_a_finished_file(cli, model, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("discourse_hf.results.survey._MOST_PER_BLOCK", 2)
    command, output = ["relate", source := tmp_path / "in.csv", "--model", model, "-o"], tmp_path / f"out.{suffix}"
    for count in (2, 6, 10):
        source.write_text("arg1,arg2\n" + "".join(f'"a\nvote",{"storm " * (n % 7 + 1)}\n' for n in range(count)))
        status, _, errors = cli(*command, output, "--resume")
    cli(*command, whole := tmp_path / f"whole.{suffix}")
    assert (status, "after 6 done earlier" in errors, output.read_bytes()) == (0, True, whole.read_bytes())


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet", "xlsx"])
def test_relations_are_counted_checked_and_joined_with_roles(cli, model, saved_tagger, tmp_path, suffix):
    rows = [
        {"id": row["id"], "outlet": "ab"[n % 2], "text": "\n\n".join(row["sentences"] * 2)}
        for n, row in enumerate(make_documents(8))
    ]
    output = tmp_path / f"out.{suffix}"
    (source := tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert cli("relate", source, "--model", model, "--keep", "outlet", "-o", output)[0] == 0
    cli("tag", source, "--model", saved_tagger, "-o", tmp_path / "roles.csv")
    read = {"jsonl": partial(pd.read_json, lines=True, dtype=False), "csv": pd.read_csv, "parquet": pd.read_parquet}
    pairs, roles = read.get(suffix, pd.read_excel)(output), pd.read_csv(tmp_path / "roles.csv")
    for number, text in (("sentence", "arg1"), ("second_sentence", "arg2")):
        joined = pairs.merge(roles, left_on=["id", number], right_on=["id", "sentence"])
        assert joined["text"].tolist() == pairs[text].tolist()
    found = discourse_hf.shares(output, by="outlet").set_index(["outlet", "label"])["share"]
    for place, share in pairs.groupby("input_outlet")["label"].value_counts(normalize=True).items():
        assert found[place] == pytest.approx(share)
    drawn = discourse_hf.sample(output, articles=2)
    assert set(drawn["text"]) <= set(pairs["arg1"] + " | " + pairs["arg2"])
    assert drawn["id"].nunique() == 2


def test_the_page_shows_each_relation_between_its_sentences(cli, model, tmp_path):
    texts = ["It <b>rained</b>. We left.\n\nThen we ate.", "Alone.", "A vote. A storm."]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps({"headline": "<i>", "text": text}) + "\n" for text in texts))
    status, _, errors = cli("relate", tmp_path / "a.jsonl", "--model", model, "-o", tmp_path / "a.html")
    assert (status, "No pair comes from 1 article with" in errors) == (0, True)
    page = LexborHTMLParser((tmp_path / "a.html").read_text())
    expected = [json.loads(line) for line in cli("relate", tmp_path / "a.jsonl", "--model", model)[1].splitlines()]
    assert [node.text().split()[0] for node in page.css(".s small")] == [row["label"] for row in expected]
    assert [
        [[span.text(deep=False) for span in p.css(".text")] for p in article.css("p")]
        for article in page.css("article")
    ] == [
        [[expected[0]["arg1"], "We left."], ["Then we ate."]],
        [["A vote.", "A storm."]],
    ]
    assert not page.css("article b, article i")


def test_articles_get_the_head_for_neighbours(cli, encoder, tmp_path):
    tasks = [RELATION, {"name": "gum_neighbours", "labels": ["none", "entity"]}]
    RelationClassifier.from_encoder(encoder, tasks=tasks, **RELATION_SIZES).save_pretrained(tmp_path / "model")
    (tmp_path / "a.jsonl").write_text('{"text": "It rained. We left."}')
    (tmp_path / "pairs.csv").write_text("arg1,arg2\na vote,a storm\n")
    runs = [["a.jsonl"], ["a.jsonl", "--task", "relation"], ["pairs.csv"]]
    command = ["relate", "--model", tmp_path / "model"]
    labels = [list(json.loads(cli(*command, tmp_path / name, *more)[1])["scores"]) for name, *more in runs]
    assert labels == [["none", "entity"], RELATION["labels"], RELATION["labels"]]
    both = [*command, tmp_path / "a.jsonl", tmp_path / "pairs.csv"]
    assert ("choose one with --task" in cli(*both)[2], cli(*both, "--task", "relation")[0]) == (True, 0)


def test_every_head_is_calibrated_and_senses_are_scored(cli, encoder, tmp_path):
    options = ["--calibrate", "--hierarchy_weight", 1, "--metric_for_best_model", "mean_f1"]
    status, _, errors = cli("train", *paper_recipe(encoder, tmp_path), *options, "--tasks.explicit.transfer", "false")
    assert status == 0, errors
    trained, pair = RelationClassifier.from_pretrained(tmp_path / "run/model"), {"arg1": "We ate", "arg2": "we left"}
    for task in trained.config.tasks:
        scores = torch.tensor([*trained.predict(pair, task=task["name"], precision="fp32")["scores"].values()])
        temperature = task.pop("temperature")
        raw = torch.tensor([*trained.predict(pair, task=task["name"], precision="fp32")["scores"].values()])
        assert temperature != 1
        torch.testing.assert_close(scores, (raw.log() / temperature).softmax(0))
    last = json.loads((tmp_path / "run/metrics.json").read_text())["run"]["evaluations"][-1]
    each = [last[f"eval_{task}_{kind}_f1"] for task in ("pdtb2", "explicit") for kind in ("micro", "macro")]
    assert last["eval_mean_f1"] == pytest.approx(sum(each) / 4)
    printed = cli("evaluate", "--model", tmp_path / "run/model", "--corpus", "pdtb2", "--data-dir", tmp_path / "data")[
        1
    ]
    assert "second-level senses of 2 pairs: accuracy" in printed


def test_the_shared_task_counts_every_row_and_gets_them_back(cli, encoder, tmp_path):
    rows = [
        ("a vote", "explicit", "Cause-Effect"),
        ("a vote", "explicit", "joint"),
        ("__ __", "implicit", "Cause-Effect"),
        ("a storm", "norel", "Cause-Effect"),
    ]
    header = "doc\tunit1_toks\tunit1_txt\tunit2_txt\trel_type\torig_label\tlabel\n"
    gold = header + "".join(f"d\t1-2\t{text}\t{text}\t{kind}\ttemporal\t{label}\n" for text, kind, label in rows)
    write_folder(tmp_path / "data", {"eng.pdtb.x_test.rels": gold})
    task = {"name": "disrpt", "labels": ["Cause-Effect", "joint"]}
    model = RelationClassifier.from_encoder(encoder, tasks=[task], **RELATION_SIZES)
    model.heads[0].labels.bias.data[0] = 9
    model.save_pretrained(tmp_path / "model")
    command = ["evaluate", "--model", tmp_path / "model", "--corpus", "disrpt", "--data-dir", tmp_path / "data"]
    command += ["--predictions", output := tmp_path / "predicted.rels"]
    assert "needs --corpus disrpt --option shared_task=true" in cli(*command)[2]
    assert "accuracy 50.00 over 4 rows, 1 of them without text" in cli(*command, "--option", "shared_task=true")[1]
    written = [line.rsplit("\t", 1) for line in output.read_text().splitlines()]
    assert [start for start, _ in written] == [line.rsplit("\t", 1)[0] for line in gold.splitlines()]
    assert [label for _, label in written] == ["label", "Cause-Effect", "Cause-Effect", "_", "Cause-Effect"]
    assert "exists" in cli(*command, "--option", "shared_task=true")[2]
