"""An entry for the DISRPT shared task, from its corpora to the file that its scorer reads."""

import json
import random

import pytest

from discourse_hf import RelationClassifier, load_corpus
from discourse_hf.corpora.schema import label_names, named_rows
from discourse_hf.reading.errors import CorpusError

from ..corpora.made_up import write_folder
from ..tiny import FILLER

COLUMNS = ["doc", "unit1_txt", "unit2_txt", "unit1_sent", "unit2_sent", "dir", "orig_label", "label"]


def made_up_rows(labels, count, seed):
    """Return rows whose label follows from their direction alone."""
    generator, rows = random.Random(seed), []
    for number in range(count):
        first, second = (" ".join(generator.choices(FILLER, k=4)) for _ in range(2))
        sentence, label = f"a {first} {second} on", labels[number % 2]
        rows.append([f"d{seed}-{number}", first, second, sentence, sentence, ("1>2", "1<2")[number % 2], "x", label])
    return rows


def rels(rows, columns=COLUMNS):
    return "".join("\t".join(cells) + "\n" for cells in [columns, *rows])


def labels_in(text):
    return [line.split("\t")[-1] for line in text.splitlines()[1:]]


@pytest.fixture(scope="module")
def model(encoder, tmp_path_factory):
    """Save a model that always answers `cause`."""
    task = {"name": "disrpt", "labels": ["cause", "frame"], "class_weights": [1.0, 2.0]}
    classifier = RelationClassifier.from_encoder(encoder, tasks=[task], reads_direction=True, context_tokens=3)
    classifier.heads[0].labels.bias.data[0] = 99
    classifier.save_pretrained(folder := tmp_path_factory.mktemp("disrpt"))
    return folder


@pytest.mark.slow
def test_two_corpora_train_one_head_that_labels_a_blind_file(cli, encoder, tmp_path):
    test = made_up_rows(["cause", "frame"], 20, seed=4)
    blind = rels([row[:-2] for row in test], COLUMNS[:-2])
    files = {
        "a/eng.dep.a_train.rels": rels(made_up_rows(["cause", "frame"], 300, seed=0)),
        "a/eng.dep.a_dev.rels": rels(made_up_rows(["cause", "frame"], 10, seed=1)),
        "a/eng.dep.a_test.rels": blind,
        "b/eng.sdrt.b_train.rels": rels(made_up_rows(["cause", "query"], 4, seed=2)),
        "recipe.yaml": f"""
            encoder: {encoder}
            model: {{reads_direction: true, context_tokens: 3}}
            tasks: [{{corpus: disrpt, data_dir: [a, b], options: {{shared_task: true}}, class_balance: 0}}]
            training: {{num_train_epochs: 4, learning_rate: 3e-3}}
        """,
    }
    write_folder(tmp_path, files)
    status, _, errors = cli("train", tmp_path / "recipe.yaml", "--output_dir", tmp_path / "run")
    assert status == 0, errors
    (head,) = json.loads((tmp_path / "run/model/config.json").read_text())["tasks"]
    assert head["labels"] == ["cause", "frame", "query"]

    output = tmp_path / "predicted.rels"
    assert (
        cli("relate", tmp_path / "a/eng.dep.a_test.rels", "--model", tmp_path / "run/model", "--output", output)[0] == 0
    )
    lines = [line.split("\t") for line in output.read_text().splitlines()]
    assert lines[0] == COLUMNS
    assert [cells[:-2] for cells in lines[1:]] == [row[:-2] for row in test]
    assert sum(cells[-1] == row[-1] for cells, row in zip(lines[1:], test, strict=True)) >= 17


def test_pooled_corpora_keep_their_rows_and_their_label_names(tmp_path):
    files = {
        "a/x_train.rels": rels(made_up_rows(["frame", "query"], 2, seed=0)),
        "b/y_train.rels": rels(made_up_rows(["cause", "frame"], 2, seed=1)),
        "b/y_dev.rels": rels(made_up_rows(["cause", "frame"], 1, seed=2)),
        "c.csv": "id,text,label\n1,It rained.,event\n",
        "d.csv": "id,text,label\n1,It was awful.,opinion\n",
    }
    write_folder(tmp_path, files)
    pooled = load_corpus("disrpt", [tmp_path / "a", tmp_path / "b"], shared_task=True)
    assert label_names(pooled["validation"]) == ["frame", "query", "cause"]
    assert [row["labels"] for row in named_rows(pooled["train"])] == [["frame"], ["query"], ["cause"], ["frame"]]
    documents = named_rows(load_corpus("table", [tmp_path / "c.csv", tmp_path / "d.csv"], split="train"))
    assert [row["labels"] for row in documents] == [[["event"]], [["opinion"]]]
    with pytest.raises(CorpusError, match="a list of one or more paths"):
        load_corpus("disrpt", [])


@pytest.mark.parametrize("ending", [["x", "gold"], ["_", "_"], ["", ""], ["x"], []])
def test_every_row_comes_back_whatever_its_label_cells_hold(cli, model, tmp_path, ending):
    rows = [
        ["d", '"a <*> vote', "=1+1", "", "", "1<2"],
        ["d", "__ _", "___", "", "", "1>2"],
        ["d", "", "a", "", "", "_"],
    ]
    write_folder(tmp_path, {"x.rels": rels([row + ending for row in rows]) + "\n"})
    status, output, errors = cli("relate", tmp_path / "x.rels", "--model", model, "--format", "rels")
    assert status == 0
    assert [line.split("\t")[:6] for line in output.splitlines()[1:]] == rows
    assert labels_in(output) == ["cause", "_", "_"]
    assert "2 rows have masked or empty units" in errors


def test_shards_give_one_file_with_one_header(cli, model, tmp_path):
    write_folder(tmp_path, {"x.rels": rels(made_up_rows(["a", "b"], 300, seed=0))})
    for shard in ("2/2", "1/2"):
        assert (
            cli("relate", tmp_path / "x.rels", "--model", model, "--output", tmp_path / "y.rels", "--shard", shard)[0]
            == 0
        )
    assert labels_in((tmp_path / "y.rels").read_text()) == ["cause"] * 300


def test_other_formats_and_mistakes(cli, model, tmp_path):
    rows = made_up_rows(["a", "b"], 2, seed=0)
    write_folder(
        tmp_path, {"x.rels": rels(rows), "torn.rels": rels([rows[0][:3]]), "p.csv": "arg1,arg2\na vote,a storm\n"}
    )

    def relate(name, *options):
        return cli("relate", tmp_path / name, "--model", model, *options)

    first = json.loads(relate("x.rels", "--keep", "dir")[1].splitlines()[0])
    assert (first["id"], first["arg1"], first["input_dir"], first["label"]) == ("x/000002", rows[0][1], "1>2", "cause")
    assert "both an input and the output" in relate("x.rels", "--output", tmp_path / "x.rels", "--overwrite")[2]
    assert "line 2: 3 cells under 8 columns" in relate("torn.rels")[2]
    assert "the rows of one .rels input" in relate("p.csv", "--output", tmp_path / "y.rels")[2]
    assert "has neither, so its labels will be less accurate" in relate("p.csv")[2]
    assert "Give it to discourse-hf relate" in cli("tag", tmp_path / "x.rels", "--model", "small")[2]


def test_an_unknown_gold_label_counts_as_wrong(cli, model, tmp_path):
    def evaluate(labels, *options):
        write_folder(tmp_path, {"x_test.rels": rels(made_up_rows(labels, 5, seed=0))})
        command = ["evaluate", "--model", model, "--task", "disrpt", "--corpus", "disrpt", "--data-dir", tmp_path]
        return cli(*command, "--json", *options)

    status, output, errors = evaluate(["cause", "mode"], "--option", "shared_task=true")
    scores = json.loads(output)
    assert status == 0
    assert "count as wrong: mode (2)" in errors
    assert scores["unknown_labels"] == {"mode": 2}
    assert scores["shared_task"]["accuracy"] == scores["micro_f1"] == pytest.approx(3 / 5)
    assert json.loads(evaluate(["cause", "mode"])[1])["micro_f1"] == pytest.approx(3 / 5)
    assert "knows none of this corpus's labels" in evaluate(["mode", "query"])[2]


@pytest.mark.slow
def test_evaluate_scores_pairs_with_fast(cli, model, tmp_path, without_amx):
    write_folder(tmp_path, {"x_test.rels": rels(made_up_rows(["cause", "frame"], 5, seed=0))})
    command = ["evaluate", "--model", model, "--task", "disrpt", "--corpus", "disrpt", "--data-dir", tmp_path]
    status, output, _ = cli(*command, "--fast", "--json")
    assert status == 0
    assert json.loads(output)["micro_f1"] == pytest.approx(3 / 5)
