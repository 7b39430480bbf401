"""The small tagger, which needs neither a network nor a cache."""

import json

import pytest
from transformers import pipeline

from discourse_hf import DiscourseTagger, load_corpus, load_tagger
from discourse_hf.corpora.schema import named_rows

from ..processes import ROOT
from ..rounding import up_to_rounding

pytestmark = pytest.mark.slow

TEXT = 'The bridge closed on Monday. "It is a disgrace," the mayor said.'


@pytest.fixture(scope="module")
def small():
    return load_tagger("small")


def test_it_has_the_default_taggers_heads_all_calibrated(small):
    default = json.loads((DiscourseTagger.located("tagger") / "config.json").read_text(encoding="utf-8"))["tasks"]
    assert [(task["name"], task["labels"]) for task in small.config.tasks] == [
        (t["name"], t["labels"]) for t in default
    ]
    assert all("temperature" in task for task in small.config.tasks)
    first, second = pipeline("discourse-tagging", model=small)(TEXT, task="all")
    assert (first["label"], second["label"]) == ("main_event", "evaluation")
    assert [s["tasks"]["news_discourse_speech"]["label"] for s in (first, second)] == ["not_speech", "speech"]
    assert "testimony" in second["tasks"]["webis_editorials"]["labels"]


def test_its_card_names_the_teacher_and_every_source(small):
    assert "the teacher `news_large_multitask` (on `FacebookAI/roberta-large`" in small.card
    words = ("are model-labelled", "NewsDiscourse", "Reuters-21578", "Baly", "BBC", "BASIL", "NTREX")
    assert all(word in small.card for word in words)


def test_it_saves_as_an_ordinary_model(small, tmp_path):
    small.save_pretrained(tmp_path)
    assert load_tagger(tmp_path).predict(TEXT, precision="fp32") == up_to_rounding(
        small.predict(TEXT, precision="fp32")
    )


def test_fast_gives_nearly_the_same_probabilities(cli, without_amx):
    exact, fast = (
        [
            p
            for s in json.loads(cli("tag", ROOT / "examples/data/article.txt", "--model", "small", *options)[1])[
                "sentences"
            ]
            for p in s["scores"].values()
        ]
        for options in (["--precision", "fp32"], ["--fast"])
    )
    assert fast != exact
    assert fast == pytest.approx(exact, abs=0.08)


def test_a_recipe_starts_from_it(cli, tmp_path):
    options = ["--start_from", "small", "--output_dir", tmp_path, "--frozen_cache_gb", 0, "--max_steps", 2]
    assert cli("train", ROOT / "examples/recipes/own_corpus.yaml", *options)[0] == 0
    assert load_tagger(tmp_path / "model").config.task_names == ["my_roles"]


def test_it_beats_the_commonest_class_by_far_on_validation_articles(small, real_data):
    rows = named_rows(load_corpus("news_discourse", real_data / "news_discourse")["validation"])[::4]
    gold = [label for row in rows for (label,) in row["labels"]]
    found = [sentence["label"] for result in small.predict(rows) for sentence in result]
    assert sum(map(str.__eq__, gold, found)) > max(map(gold.count, set(gold))) + 0.2 * len(gold)
