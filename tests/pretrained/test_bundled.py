import json

import pytest
import torch
from safetensors.torch import load_file
from transformers import pipeline

from discourse_hf import DiscourseTagger, load_corpus
from discourse_hf.corpora.schema import named_rows

from ..processes import ROOT

pytestmark = pytest.mark.slow

ARTICLE = ROOT / "examples/data/article.txt"


@pytest.fixture(scope="module")
def tag(roberta):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DISCOURSE_HF_ENCODER", roberta)
        return pipeline("discourse-tagging")


@pytest.mark.parametrize("name", ["tagger", "multilingual"])
def test_the_card_names_the_data_and_its_terms(name):
    card = (DiscourseTagger.located(name) / "README.md").read_text(encoding="utf-8")
    assert all(
        words in card for words in ("NewsDiscourse", "Webis-Editorials-16", "not the licence of the code", "research")
    )


def test_it_is_an_ordinary_tagger_with_three_heads(tag):
    assert type(tag.model) is DiscourseTagger
    assert not any("lora" in name for name in tag.model.state_dict())
    text = 'The bridge closed on Monday. "It is a disgrace," the mayor said.'
    assert [s["label"] for s in tag(text, task="news_discourse_speech")] == ["not_speech", "speech"]
    assert "testimony" in tag(text, task="webis_editorials")[1]["labels"]


@pytest.fixture(params=[[], ["--fast"]])
def options(request):
    if request.param:
        request.getfixturevalue("without_amx")
    return request.param


def test_the_sample_article(cli, roberta, monkeypatch, options):
    monkeypatch.setenv("DISCOURSE_HF_ENCODER", roberta)
    sentences = json.loads(cli("tag", ARTICLE, *options)[1])["sentences"]
    found = [sentences[index]["label"] for index in (0, 4, 6, 7)]
    assert found == ["main_event", "evaluation", "historical_event", "expectation"]


def test_it_finds_the_lead_of_a_brief(tag):
    briefs = [
        "The council closed the bridge on Monday.",
        "A fire destroyed a warehouse on Sunday. Nobody was hurt.",
        "The central bank raised its main rate. Analysts expect another rise in May.",
        "Police arrested two men after a robbery. A third is still being sought.",
        "The minister resigned today. She had held the post since 2015.",
    ]
    results = tag(briefs)
    assert [result[0]["label"] for result in results] == ["main_event"] * 5
    assert (results[2][1]["label"], results[4][1]["label"] != "main_event") == ("expectation", True)


def test_the_multilingual_tagger_labels_translations_alike(cli, xlm_roberta, monkeypatch, tmp_path, options):
    monkeypatch.setenv("DISCOURSE_HF_ENCODER", xlm_roberta)
    texts = {
        "en": 'The city closed its oldest bridge on 3 May, the police said. "It is a disgrace," the mayor said. '
        "The bridge was built in 1911. The repairs are expected to take a year.",
        "de": "Die Stadt hat am 3. Mai ihre älteste Brücke gesperrt, teilte die Polizei mit. „Das ist eine Schande“, "
        "sagte die Bürgermeisterin. Die Brücke wurde im Jahr 1911 gebaut. Die Reparatur wird wohl ein Jahr dauern.",
        "es": "La ciudad cerró su puente más antiguo el 3 de mayo, informó la policía. «Es una vergüenza», dijo la "
        "alcaldesa. El puente fue construido en 1911. Se espera que las obras duren un año.",
    }
    (tmp_path / "a.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts.values()))
    lines = cli("tag", tmp_path / "a.jsonl", "--model", "multilingual", *options)[1].splitlines()
    found = {article["language"]: [s["label"] for s in article["sentences"]] for article in map(json.loads, lines)}
    assert found == {code: ["main_event", "evaluation", "historical_event", "expectation"] for code in texts}


def test_its_top_layers_are_the_base_encoders_plus_the_stored_updates(tag, roberta):
    base, stored = (
        load_file(f"{roberta}/model.safetensors"),
        load_file(DiscourseTagger.located("tagger") / "delta.safetensors"),
    )
    for layer in (f"encoder.layer.{number}.output.dense" for number in (4, 7)):
        update = stored[f"{layer}.low_rank_up"].float() @ stored[f"{layer}.low_rank_down"].float()
        found = tag.model.encoder.get_parameter(f"{layer}.weight").cpu() - base[f"roberta.{layer}.weight"]
        assert update.abs().max() > 1e-3
        torch.testing.assert_close(found, update)


def test_it_is_right_on_half_of_some_validation_sentences(tag, real_data):
    rows = named_rows(load_corpus("news_discourse", real_data / "news_discourse")["validation"])[::12]
    pairs = [
        pair for row, result in zip(rows, tag(rows), strict=True) for pair in zip(row["labels"], result, strict=True)
    ]
    assert sum(gold == [sentence["label"]] for gold, sentence in pairs) > len(pairs) / 2
