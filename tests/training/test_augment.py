import json
import math

import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from discourse_hf import DocumentCollator
from discourse_hf.training.augment.paraphrases import BackTranslation, Paraphrases, Translator
from discourse_hf.training.augment.uda import consistency_loss, suppression, tsa_threshold
from discourse_hf.training.recipe_file import read_recipe

from ..tiny import make_documents, make_tagger
from .helpers import make_trainer, task_data, unlabelled_documents, write_recipe

SIZES = {
    "t5": {"d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2},
    "marian": {
        f"{side}_{key}": 1 for side in ("encoder", "decoder") for key in ("layers", "attention_heads", "ffn_dim")
    },
}


def make_translation_model(encoder, kind, stopping=0.9):
    """Random words, with an end token at each step by the chance `stopping`."""
    tokenizer = AutoTokenizer.from_pretrained(encoder, eos_token="</s>")
    ids = {"vocab_size": len(tokenizer), "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 1}
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, d_model=8, **SIZES.get(kind, SIZES["marian"]), **ids)
    model = AutoModelForSeq2SeqLM.from_config(config).eval()
    if kind == "marian":
        model.final_logits_bias[0, 2] = math.log(len(tokenizer) * stopping / (1 - stopping))
    return model, tokenizer


@pytest.fixture
def shouting(monkeypatch):
    """In place of the models: a route that is easy to recognise, and fails on votes."""

    def routes(settings, copies, device):
        def there(via):
            return lambda texts: ["" if "vote" in text else f"{via} {text.upper()}" for text in texts]

        return [(there(via), list) for via in settings.through]

    monkeypatch.setattr(BackTranslation, "routes", routes)


def augment(cli, folder, *options, corpus="table", source="role.jsonl"):
    return cli("augment", corpus, "--data-dir", folder / source, "-o", folder / "copies.jsonl", *options)


def test_sampling_is_batched_cached_and_resumed_exactly(cli, encoder, tmp_path):
    write_recipe(encoder, tmp_path)
    for name in ("en-de", "de-en"):
        for part in make_translation_model(encoder, "marian", 0.2):
            part.save_pretrained(tmp_path / name)
    options = ["--model", tmp_path / "{source}-{target}", "--through", "de", "--temperature", 1, "--documents", 3]
    options += ["--batch-size", 4]
    path = tmp_path / "copies.jsonl"
    assert augment(cli, tmp_path, *options)[0] == 0
    whole, found = path.read_text(), Paraphrases.read(path).found
    assert sum(found[text, 0] != found[text, 1] for text, _ in found) > len(found) / 2

    path.write_text("".join(whole.splitlines(True)[:5]) + '{"text": "to')
    assert "line 6 is incomplete" in augment(cli, tmp_path, *options)[2]
    assert path.read_text() == whole
    assert "Of 0 new paraphrases" in augment(cli, tmp_path, *options)[2]
    assert (
        "was begun with temperature = 1.0, and this run has 0.5"
        in augment(cli, tmp_path, *options, "--temperature", 0.5)[2]
    )

    path.unlink()
    assert "en-fr could not be loaded" in augment(cli, tmp_path, *options, "--through", "fr")[2]
    assert not path.exists()


def test_another_file_is_never_written_to(cli, encoder, tmp_path):
    write_recipe(encoder, tmp_path)
    for name, message in [("role", "both an input and the output"), ("topics", "not written by discourse-hf augment")]:
        status, _, errors = cli(
            "augment", "table", "--data-dir", tmp_path / "role.jsonl", "-o", tmp_path / f"{name}.jsonl"
        )
        assert (status, message in errors) == (2, True)


def test_long_texts_are_split_and_endless_output_is_a_failure(encoder):
    model, tokenizer = make_translation_model(encoder, "marian", 1e-9)
    translator, text = Translator(model, tokenizer, "en", "de", temperature=0), " ".join(["the city"] * 150)
    parts = translator._parts(text)
    assert (" ".join(parts), max(len(tokenizer(part).input_ids) for part in parts) <= 128) == (text, True)
    assert translator(["a", ""]) == ["", ""]


def test_words_are_drawn_from_the_whole_vocabulary_by_their_tempered_probabilities(encoder):
    model, tokenizer = make_translation_model(encoder, "marian")
    model.generation_config.update(top_k=1, num_beams=4)
    words = tokenizer.convert_tokens_to_ids(["a", "b"])
    model.lm_head.register_forward_hook(lambda module, inputs, output: output * 0)
    model.final_logits_bias.fill_(-99)[0, [*words, tokenizer.eos_token_id]] = torch.tensor([0.1, 0.3, 0.6]).log()
    text = "".join(Translator(model, tokenizer, "en", "de", temperature=0.5)(["a"] * 4000))
    assert text.count("a") / len(text) == pytest.approx(1 / (1 + 9), abs=0.03)
    assert len(text) / 4000 == pytest.approx(10 / 36, abs=0.03)


def test_a_marian_model_with_several_targets_is_told_which(encoder):
    model, tokenizer = make_translation_model(encoder, "marian")
    tokenizer.supported_language_codes = [">>fra<<", ">>spa<<"]
    assert Translator(model, tokenizer, "en", "spa", temperature=0).prompt == ">>spa<< "
    with pytest.raises(ValueError, match=r"target language of the translation model 'fr'\. Did you mean 'fra'"):
        Translator(model, tokenizer, "en", "fr", temperature=0)


def test_each_kind_of_model_is_told_the_languages(encoder):
    t5 = Translator(*make_translation_model(encoder, "t5"), "de", "en", temperature=0)
    assert t5.prompt == "translate German to English: "
    model, tokenizer = make_translation_model(encoder, "m2m_100")
    tokenizer.add_special_tokens({"extra_special_tokens": ["eng_Latn", "deu_Latn"]})
    tokenizer.src_lang = "other"
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    many = Translator(model, tokenizer, "eng_Latn", "deu_Latn", temperature=0)
    assert (len(many(["a"])), tokenizer.src_lang) == (1, "eng_Latn")
    assert many.first_token == len(tokenizer) - 1
    with pytest.raises(ValueError, match="has no language 'de'"):
        Translator(model, tokenizer, "eng_Latn", "de", temperature=0)


@pytest.mark.usefixtures("shouting")
def test_tda_adds_aligned_copies_to_the_training_split_alone(cli, encoder, tmp_path):
    recipe = write_recipe(encoder, tmp_path)
    assert "failed and repeat their sentence" in augment(cli, tmp_path, "--copies", 3, "--documents", 5)[2]
    options = ["--tasks.role.augmented", str(tmp_path / "copies.jsonl"), "--tasks.role.copies", "2"]
    splits = task_data(read_recipe(recipe, options))[0].splits
    rows = {row["id"]: row for row in splits["train"]}
    assert (len(rows), len(splits["validation"])) == (12 + 5 * 2, 6)
    for name in (name for name in rows if name.endswith("~2")):
        original = rows[name[:-2]]
        assert rows[name]["labels"] == original["labels"]
        assert rows[name]["sentences"] == [s if "vote" in s else f"ru {s.upper()}" for s in original["sentences"]]
    assert "has 4 copies of no training document" in cli("train", recipe, *options, "--tasks.role.copies", 4)[2]


@pytest.mark.usefixtures("shouting")
def test_uda_in_the_multitask_mix(cli, encoder, tmp_path):
    recipe = write_recipe(encoder, tmp_path, num_train_epochs=1, tsa="linear", uda_confidence=0)
    raw = yaml.safe_load(recipe.read_text())
    (tmp_path / "raw.jsonl").write_text("".join(json.dumps(row) + "\n" for row in make_documents(9, 5)))
    raw["tasks"].append({"corpus": "articles", "data_dir": "raw.jsonl", "augmented": "copies.jsonl", "ratio": 0.5})
    recipe.write_text(yaml.safe_dump(raw))
    assert "Make it with: discourse-hf augment" in cli("train", recipe)[2]
    augment(cli, tmp_path, corpus="articles", source="raw.jsonl")
    assert len(task_data(read_recipe(recipe))[2].splits["train"]) == 6
    assert "asks for 12 documents" in cli("train", recipe, "--tasks.articles.ratio", 1)[2]
    assert cli("train", recipe)[0] == 0
    run, card = json.loads((tmp_path / "run/metrics.json").read_text())["run"], tmp_path / "run/model/README.md"
    assert (run["steps"], run["training"]["uda_confidence"]) == (6 + 3 + 6, 0)
    assert "paraphrases of `articles`" in card.read_text()


def test_a_uda_step_compares_each_copy_with_its_own_original(encoder, tmp_path):
    rows = unlabelled_documents()
    trainer = make_trainer(encoder, tmp_path, unlabelled=rows, uda_confidence=0, uda_coefficient=3, uda_temperature=0.5)
    model = trainer.model.eval()
    torch.nn.init.normal_(model.heads[0].weight)
    collate, divergences = DocumentCollator(model.tokenizer, model.config), []
    for row in rows[:2]:
        target = (model(**collate([row])).logits / 0.5).softmax(-1).detach()
        for copy in row["copies"]:
            divergences.append((target * (target / model(**collate([copy])).logits.softmax(-1)).log()).sum(-1))
    losses = trainer.compute_loss(model, trainer.train_batches["raw", [0, 1]]), 3 * torch.cat(divergences).mean()
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, model.heads[0].weight) for loss in losses))
    with pytest.raises(ValueError, match="each with its own"):
        make_trainer(encoder, tmp_path, unlabelled=[{"sentences": ["a", "of"], "copies": [{"sentences": ["a"]}]}])


def test_the_threshold_and_the_suppression():
    original, augmented = torch.tensor([[0.9, 0.1], [0.4, 0.6], [0.05, 0.95]]).log(), torch.zeros(3, 2)
    weights = suppression(torch.tensor([100, 25]), 0.5)
    assert weights.tolist() == pytest.approx([1, 0.5**0.75])
    assert suppression(torch.tensor([100, 25]), 1.0).tolist() == [1, 1]
    first, third = (sum(p * math.log(2 * p) for p in row) for row in ((0.9, 0.1), (0.05, 0.95)))
    loss = consistency_loss(original, augmented, temperature=1, confidence=0.8, class_weights=weights)
    assert loss.item() == pytest.approx((first + third * 0.5**0.75) / 3, rel=1e-5)


@given(st.floats(0.05, 0.95), st.integers(2, 20))
def test_the_tsa_schedules(progress, classes):
    slow, even, quick = (tsa_threshold(name, progress, classes) for name in ("exp", "linear", "log"))
    assert 1 / classes < slow < even < quick < 1
    assert even == pytest.approx(progress + (1 - progress) / classes)


def test_tsa_keeps_the_sentences_that_are_not_yet_learnt(encoder, tmp_path):
    trainer = make_trainer(encoder, tmp_path, model=make_tagger(encoder, dropout=0), tsa="linear")
    model, batch = trainer.model, trainer.train_batches["role", [0, 1, 2]]
    torch.nn.init.normal_(model.heads[0].weight, std=0.3)
    trainer.state.global_step, trainer.state.max_steps = 1, 4
    learnt = model(**batch).logits.softmax(-1).gather(1, batch["labels"][:, None])[:, 0] >= 0.5
    assert 0 < learnt.sum() < len(learnt)
    expected = model(**batch | {"labels": batch["labels"].masked_fill(learnt, -100)}).loss
    torch.testing.assert_close(trainer.compute_loss(model, batch), expected)
