import json
import random
import shutil
from collections import Counter
from statistics import fmean
from string import ascii_lowercase

import pytest

from discourse_hf import MultitaskTrainer, load_tagger
from discourse_hf.training.baselines import COMMONEST, TFIDF, baseline_scores
from discourse_hf.training.kinds import KINDS
from discourse_hf.training.splits import cut_into_folds, documents_to_hold_out, split_by_documents

from ..tiny import make_classifier, make_documents, make_pairs
from .helpers import write_recipe

TAGGING, RELATING = KINDS["documents"], KINDS["pairs"]


def hold_out(kind, rows):
    return split_by_documents(kind, rows, documents_to_hold_out(kind, rows, 0.1))


def column(rows, name):
    return [row[name] for row in rows]


@pytest.mark.slow
def test_no_fold_trains_or_chooses_on_what_it_scores(cli, encoder, tmp_path, monkeypatch):
    scored, predict = [], MultitaskTrainer.predict_tasks

    def watching(self, test=None, **options):
        if self.args.save_strategy == "no":
            held = set(column(test["role"], "id"))
            assert all(held.isdisjoint(column(rows, "id")) for rows in self.train_dataset.values())
            assert "role" not in (self.eval_dataset or {})
            scored.extend(held)
        return predict(self, test, **options)

    monkeypatch.setattr(MultitaskTrainer, "predict_tasks", watching)
    status, output, _ = cli("train", write_recipe(encoder, tmp_path, num_train_epochs=1), "--folds", 3)
    pool = [row for number, row in enumerate(make_documents(24)) if number % 4 != 3]
    assert (status, sorted(scored)) == (0, sorted(row["id"] for row in pool))
    folds = json.loads((tmp_path / "run/metrics.json").read_text())["cross_validation"]
    assert folds["pooled"]["support"] == sum(len(row["sentences"]) for row in pool)
    assert folds["mean"]["macro_f1"] == pytest.approx(fmean(fold["macro_f1"] for fold in folds["folds"]))
    assert all(words in output for words in ("mean of 3 folds", "pooled folds", "baseline: TF-IDF"))
    assert "Cross-validated in 3 folds by document" in load_tagger(tmp_path / "run/model").card


def test_a_group_stays_in_one_fold():
    rows = [
        {"id": str(n), "sentences": [f"Text {n}."], "metadata": {"outlet": "abcde"[n % 5], "domain": ""}}
        for n in range(23)
    ]
    for rest, held in cut_into_folds(TAGGING, rows, 3, "outlet"):
        assert len(rest) + len(held) == 23
        assert {row["metadata"]["outlet"] for row in rest}.isdisjoint(row["metadata"]["outlet"] for row in held)
    for count, name, message in [(6, "outlet", "which is 5"), (1, None, "from 2"), (2, "domain", "have no domain")]:
        with pytest.raises(ValueError, match=message):
            cut_into_folds(TAGGING, rows, count, name)


def made_up_sentence(generator):
    return " ".join("".join(generator.choices(ascii_lowercase, k=6)) for _ in range(20)) + "."


@pytest.mark.parametrize("seed", range(3))
def test_copies_stay_on_one_side(seed):
    rows, generator = [], random.Random(seed)
    for story in range(30):
        text = [made_up_sentence(generator) for _ in range(9)] + ["Read on."]
        versions = [text, [f" {line.upper()}" for line in text], [*text[1:], f"An update to {story}."]]
        rows += [
            {"id": f"{story}-{number}", "story": story, "sentences": version, "labels": [["a"]] * 10}
            for number, version in enumerate(versions)
        ]
    generator.shuffle(rows)
    cuts = [*cut_into_folds(TAGGING, rows, 5, None), hold_out(TAGGING, rows)]
    assert [len(held) for _, held in cuts] == [18] * 5 + [9]
    assert all(set(column(rest, "story")).isdisjoint(column(held, "story")) for rest, held in cuts)


def test_copies_of_a_pair_join_their_documents():
    rows = [{"doc_id": str(n), "arg1": f"One {n % 4}.", "arg2": "Two."} for n in range(12)]
    assert [len(set(column(held, "arg1"))) for _, held in cut_into_folds(RELATING, rows, 4, None)] == [1] * 4
    with pytest.raises(ValueError, match="share a copy counted as one, which is 4"):
        cut_into_folds(RELATING, rows, 5, None)


@pytest.mark.parametrize("only", range(10))
def test_a_classs_only_document_is_not_held_out(only):
    rows = [{"id": str(n), "sentences": [f"Text {n}."], "labels": [["rare" if n == only else "a"]]} for n in range(10)]
    assert column(hold_out(TAGGING, rows)[1], "labels") == [[["a"]]]


def random_documents(numbers):
    documents = []
    for number in numbers:
        generator = random.Random(number)
        sentences = [made_up_sentence(generator)[:80] for _ in range(4)]
        documents.append({"id": f"d{number}", "sentences": sentences, "labels": generator.choices("ab", k=4)})
    return documents


def train_on(cli, folder, rows, *options, **start):
    (folder / "mine.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    training = {"max_steps": 2, "frozen_cache_gb": 0, "bf16": False, "output_dir": str(folder / "run")}
    tasks = [{"corpus": "table", "name": "mine", "data_dir": "mine.jsonl"}]
    (folder / "mine.yaml").write_text(json.dumps({**start, "tasks": tasks, "training": training}))
    status, output, errors = cli("train", folder / "mine.yaml", *options)
    return status, output + errors, json.loads((folder / "run/metrics.json").read_text())


@pytest.mark.slow
def test_no_score_includes_what_the_starting_model_has_learnt(cli, encoder, tmp_path):
    old, new = random_documents(range(12)), random_documents(range(12, 22))
    assert train_on(cli, tmp_path, old, encoder=str(encoder))[0] == 0
    start = {"start_from": str(shutil.move(tmp_path / "run/model", tmp_path / "first"))}

    status, said, _ = train_on(cli, tmp_path, old, "--overwrite", "--folds", 3, **start)
    assert (status, "has already learnt every document" in said) == (2, True)
    status, said, metrics = train_on(cli, tmp_path, old, "--overwrite", **start)
    assert (status, metrics["validation"], "mine has not been scored" in said) == (0, {}, True)

    status, said, metrics = train_on(cli, tmp_path, old + new, "--overwrite", "--folds", 3, **start)
    assert (metrics["cross_validation"]["pooled"]["documents"], "already learnt 12 documents" in said) == (10, True)
    train_on(cli, tmp_path, old + new, "--overwrite", **start)
    scored = json.loads((tmp_path / "run/predictions.json").read_text())["splits"]["validation"]
    assert len(set(column(scored, "document")) & set(column(new, "id"))) == len(scored) / 4 == 2


@pytest.mark.slow
def test_a_model_that_is_continued_in_place_is_not_the_start_of_its_own_hold_out_run(
    cli, encoder, tmp_path, monkeypatch
):
    train_on(cli, tmp_path, random_documents(range(12)), encoder=str(encoder))
    first, starts, train = load_tagger(tmp_path / "run/model").weights_digest(), [], MultitaskTrainer.train
    monkeypatch.setattr(
        MultitaskTrainer,
        "train",
        lambda self, *given: starts.append(self.model.weights_digest()) or train(self, *given),
    )
    train_on(cli, tmp_path, random_documents(range(22)), "--overwrite", start_from=str(tmp_path / "run/model"))
    assert starts == [first, first]


def test_copies_of_training_documents_are_left_out_of_the_test_score(cli, encoder, tmp_path):
    train, test = random_documents(range(8)), random_documents(range(8, 11))
    same = {**train[0], "id": "again"}
    rejoined = {"id": "rejoined", "sentences": [" ".join(train[1]["sentences"])], "labels": ["a"]}
    cut = {"id": "cut", "sentences": train[2]["sentences"][:2], "labels": ["a", "b"]}
    rows = [*train, *({**row, "split": "test"} for row in (*test, same, rejoined, cut))]
    _, said, metrics = train_on(cli, tmp_path, rows, "--do_predict", "--hold_out_run", "false", encoder=str(encoder))
    assert (metrics["test"]["mine"]["documents"], "leaves out 3 of 6 documents" in said) == (3, True)
    assert "the model is no better than the" in said


def test_the_baselines_of_each_task_type(encoder, tagger):
    train, scored = (make_documents(count, seed) for count, seed in ((60, 0), (10, 1)))
    seen, unseen = (Counter(label for row in rows for (label,) in row["labels"]) for rows in (train, scored))
    scores = baseline_scores(tagger, train, scored)
    assert scores[COMMONEST]["micro_f1"] == pytest.approx(unseen[seen.most_common(1)[0][0]] / unseen.total())
    assert scores[TFIDF]["macro_f1"] > 0.95

    tagger.config.tasks.reverse()
    topics = (make_documents(count, seed, "topics") for count, seed in ((60, 0), (10, 1)))
    pairs = (make_pairs(count, seed) for count, seed in ((200, 0), (30, 1)))
    for scores in (baseline_scores(tagger, *topics), baseline_scores(make_classifier(encoder), *pairs)):
        assert scores[TFIDF]["macro_f1"] > 0.9 > 0.5 > scores[COMMONEST]["macro_f1"]
