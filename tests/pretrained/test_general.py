"""The general tagger, which needs no download."""

from pathlib import Path

import pytest

from discourse_hf import DiscourseTagger, load_corpus, load_tagger
from discourse_hf.corpora.schema import named_rows

from ..processes import ROOT

pytestmark = pytest.mark.slow

TEXTS = {
    "csabstruct": {
        "Neural networks have become the standard tool for image recognition.": "background",
        "In this paper, we aim to make them robust to noisy labels.": "objective",
        "Our algorithm weights each example by its agreement with its neighbours.": "method",
        "Experiments on three benchmarks show that it outperforms the state of the art.": "result",
    },
    "disapere": {
        "This paper proposes a new method for pruning networks.": "structuring",
        "The experiments are weak and the writing is unclear.": "evaluative",
        "Could the authors add a comparison with simpler baselines?": "request",
        "Overall, the contribution is not novel enough.": "evaluative",
    },
    "legal_roles": {
        "The appellant bought the land in 1952 and built a house on it": "facts",
        "Learned counsel for the appellant contended that the notice was invalid": "argument",
        "The appeal is accordingly dismissed with costs": "ruling_by_present_court",
    },
}


@pytest.fixture(scope="module")
def general():
    return load_tagger("general")


def test_it_fits_its_size_and_credits_each_heads_corpus(general):
    assert sum(path.stat().st_size for path in Path(DiscourseTagger.located("general")).iterdir()) < 25e6
    assert len(general.config.tasks) == 9
    assert all(task["name"] == task["corpus"] and "temperature" in task for task in general.config.tasks)
    assert all(name in general.card for name in ("Cohan", "Lan,", "Kennard", "Bhattacharya", "Newell", "Choubey"))


@pytest.mark.parametrize("task", TEXTS)
def test_it_labels_plain_cases_in_each_field(general, task):
    found = general.predict({"sentences": list(TEXTS[task])}, task=task)
    assert [sentence["label"] for sentence in found] == list(TEXTS[task].values())


def test_the_example_recipe_can_start_from_it(cli, tmp_path):
    options = ["--start_from", "general", "--output_dir", tmp_path, "--frozen_cache_gb", 0, "--max_steps", 2]
    assert cli("train", ROOT / "examples/recipes/own_corpus.yaml", *options)[0] == 0
    assert "started from the model `general`" in load_tagger(tmp_path / "model").card


def test_it_is_accurate_on_validation_abstracts(general, real_data):
    rows = named_rows(load_corpus("biorc800", real_data / "biorc800")["validation"])[::4]
    found = [sentence["labels"] for result in general.predict(rows, task="biorc800") for sentence in result]
    gold = [labels for row in rows for labels in row["labels"]]
    assert sum(set(one) == set(other) for one, other in zip(found, gold, strict=True)) > 0.75 * len(gold)
