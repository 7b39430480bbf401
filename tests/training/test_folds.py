import json
import random
from collections import Counter
from statistics import fmean

import pytest
from datasets import Dataset

from discourse_hf import MultitaskTrainer, load_tagger
from discourse_hf.training.baselines import COMMONEST, TFIDF, baseline_scores
from discourse_hf.training.splits import cut_into_folds, hold_out

from ..tiny import make_classifier, make_documents, make_pairs
from .helpers import write_recipe


def test_no_fold_trains_or_chooses_on_what_it_scores(cli, encoder, tmp_path, monkeypatch):
    scored, predict = [], MultitaskTrainer.predict

    def watching(self, test):
        held = set(test["role"]["id"])
        assert held.isdisjoint(self.train_dataset["role"]["id"])
        assert "role" not in (self.eval_dataset or {})
        scored.extend(held)
        return predict(self, test)

    monkeypatch.setattr(MultitaskTrainer, "predict", watching)
    status, output, _ = cli("train", write_recipe(encoder, tmp_path, num_train_epochs=1), "--folds", 3)
    pool = [row for number, row in enumerate(make_documents(24)) if number % 4 != 3]
    assert (status, sorted(scored)) == (0, sorted(row["id"] for row in pool))
    folds = json.loads((tmp_path / "run/metrics.json").read_text())["cross_validation"]
    assert folds["pooled"]["support"] == sum(len(row["sentences"]) for row in pool)
    assert folds["mean"]["macro_f1"] == pytest.approx(fmean(fold["macro_f1"] for fold in folds["folds"]))
    assert all(words in output for words in ("mean of 3 folds", "pooled folds", "baseline: TF-IDF"))
    assert "Cross-validated in 3 folds by document" in load_tagger(tmp_path / "run/model").card


def test_a_group_stays_in_one_fold():
    rows = Dataset.from_list(
        [
            {"id": str(n), "sentences": [f"Text {n}."], "metadata": {"outlet": "abcde"[n % 5], "domain": ""}}
            for n in range(23)
        ]
    )
    for rest, held in cut_into_folds(rows, 3, "outlet"):
        assert len(rest) + len(held) == 23
        assert {row["outlet"] for row in rest["metadata"]}.isdisjoint(row["outlet"] for row in held["metadata"])
    for count, column, message in [(6, "outlet", "which is 5"), (1, None, "from 2"), (2, "domain", "have no domain")]:
        with pytest.raises(ValueError, match=message):
            cut_into_folds(rows, count, column)


@pytest.mark.parametrize("seed", range(3))
def test_copies_stay_on_one_side(seed):
    rows = []
    for story in range(30):
        text = [f"Story {story} has a part {part}." for part in range(4)] + ["Read on."]
        versions = [text, [f" {line.upper()}" for line in text], [*text[1:], f"An update to {story}."]]
        rows += [
            {"id": f"{story}-{number}", "story": story, "sentences": version, "labels": [[0]] * 5}
            for number, version in enumerate(versions)
        ]
    random.Random(seed).shuffle(rows)
    rows = Dataset.from_list(rows)
    cuts = [*cut_into_folds(rows, 5, None), tuple(hold_out(rows, "mine").values())]
    assert [len(held) for _, held in cuts] == [18] * 5 + [9]
    assert all(set(rest["story"]).isdisjoint(held["story"]) for rest, held in cuts)


def test_copies_of_a_pair_join_their_documents():
    rows = Dataset.from_list([{"doc_id": str(n), "arg1": f"One {n % 4}.", "arg2": "Two."} for n in range(12)])
    assert [len(set(held["arg1"])) for _, held in cut_into_folds(rows, 4, None)] == [1] * 4
    with pytest.raises(ValueError, match="share a copy counted as one, which is 4"):
        cut_into_folds(rows, 5, None)


@pytest.mark.parametrize("only", range(10))
def test_a_classs_only_document_is_not_held_out(only):
    rows = [{"id": str(n), "sentences": [f"Text {n}."], "labels": [[int(n == only)]]} for n in range(10)]
    assert list(hold_out(Dataset.from_list(rows), "mine")["validation"]["labels"]) == [[[0]]]


def test_the_baselines_of_each_task_type(encoder, tagger):
    train, scored = (Dataset.from_list(make_documents(count, seed)) for count, seed in ((60, 0), (10, 1)))
    seen, unseen = (Counter(label for row in rows["labels"] for (label,) in row) for rows in (train, scored))
    scores = baseline_scores(tagger, train, scored)
    assert scores[COMMONEST]["micro_f1"] == pytest.approx(unseen[seen.most_common(1)[0][0]] / unseen.total())
    assert scores[TFIDF]["macro_f1"] > 0.95

    tagger.config.tasks.reverse()
    topics = (Dataset.from_list(make_documents(count, seed, "topics")) for count, seed in ((60, 0), (10, 1)))
    pairs = (Dataset.from_list(make_pairs(count, seed)) for count, seed in ((200, 0), (30, 1)))
    for scores in (baseline_scores(tagger, *topics), baseline_scores(make_classifier(encoder), *pairs)):
        assert scores[TFIDF]["macro_f1"] > 0.9 > 0.5 > scores[COMMONEST]["macro_f1"]
