import csv
import json

import pytest

from discourse_hf import BatchTagger, MultitaskArguments, MultitaskTrainer, load_tagger, to_frame

from ..reading.test_languages import ENGLISH, GERMAN
from ..tiny import make_documents
from .test_tag import write_lines

DATED = f"{GERMAN} Am 3. Mai ist es so weit."


@pytest.fixture
def tag(cli, tmp_path):
    def run(texts, *options, **columns):
        source = write_lines(tmp_path / "a.jsonl", [{"text": text, **columns} for text in texts])
        return cli("tag", source, "--model", "small", *options)

    return run


def test_an_english_model_stops_at_an_archive_in_another_language(tag, tmp_path):
    status, _, errors = tag([GERMAN, GERMAN, ENGLISH], "-o", tmp_path / "roles.csv")
    assert (status, "--model multilingual" in errors) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["a.jsonl"]


@pytest.mark.parametrize("language", ["DE", "any"])
def test_the_option_overrules_the_models_language(tag, language):
    status, output, errors = tag([DATED], "--language", language)
    article = json.loads(output)
    assert (status, article["language"], len(article["sentences"]), "not in" in errors) == (0, "de", 2, False)


@pytest.mark.slow
def test_single_articles_are_marked_in_every_format(tag):
    texts = [ENGLISH, DATED, ""]
    status, output, errors = tag(texts, "--format", "csv")
    assert (status, "1 of 3 articles are not" in errors) == (0, True)
    assert [row["language"] for row in csv.DictReader(output.splitlines())] == ["en", "de", "de", "und"]
    assert [json.loads(line)["language"] for line in tag(texts)[1].splitlines()] == ["en", "de", "und"]
    for kind in ("text", "html"):
        assert [tag(texts, "--format", kind)[1].count(f"language: {code}") for code in ("en", "de")] == [0, 1]


def test_a_kept_language_stays_under_its_name(tag):
    (row,) = csv.DictReader(tag([ENGLISH], "--format", "csv", "--keep", "language", language="ENGLISH")[1].splitlines())
    assert (row["language"], row["detected_language"]) == ("ENGLISH", "en")


def test_python_marks_them_too():
    results = load_tagger("small").predict([ENGLISH, DATED])
    assert [[sentence.get("language") for sentence in result] for result in results] == [[None], ["de", "de"]]
    assert to_frame(results)["language"].fillna("").tolist() == ["", "de", "de"]
    assert BatchTagger("small")({"id": [1, 2], "text": [ENGLISH, DATED]})["language"] == ["en", "de", "de"]


@pytest.mark.parametrize(("before", "after"), [(None, "de"), ("en", "de"), ("any", "any")])
def test_training_records_the_language_of_its_text(tagger, tmp_path, before, after):
    rows = [{**row, "sentences": [GERMAN] * len(row["sentences"])} for row in make_documents(4)]
    tagger.config.language = before
    arguments = MultitaskArguments(output_dir=tmp_path, max_steps=1, frozen_cache_gb=0, save_strategy="no")
    MultitaskTrainer(tagger, arguments, train_dataset=rows).train()
    assert tagger.config.language == after
