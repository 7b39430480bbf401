"""What users of transformers expect of a model. Many are equivalents of that library's common model tests."""

import copy
import json
import pickle
import shutil

import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoTokenizer, pipeline

from discourse_hf import DiscourseTagger, DiscourseTaggerConfig, DocumentCollator, PairCollator, RelationClassifier
from discourse_hf.models.pipelines import DiscourseTaggingPipeline

from ..processes import python
from ..rounding import up_to_rounding
from ..tiny import EVERYTHING, ROLE, TOPICS, make_classifier, make_documents, make_pairs, make_tagger

TEXT = "The city storm. People said awful."
NEW = {0: "claim", 1: "evidence", 2: "other"}


@pytest.fixture(params=["tagger", "relations"])
def either(request, encoder):
    """A model of each kind, with a labelled batch."""
    if request.param == "tagger":
        model, collator, rows = make_tagger(encoder), DocumentCollator, make_documents(3)
    else:
        model, collator, rows = make_classifier(encoder, **EVERYTHING), PairCollator, make_pairs(5)
    return model.eval(), collator(model.tokenizer, model.config)(rows).to("cpu")


def test_the_labels_are_the_first_heads(saved_tagger):
    config = AutoConfig.from_pretrained(saved_tagger)
    assert (config.id2label, config.label2id["opinion"], config.num_labels) == (dict(enumerate(ROLE["labels"])), 2, 3)
    assert DiscourseTaggerConfig.from_dict(config.to_dict()).tasks == config.tasks
    assert DiscourseTaggerConfig(num_labels=5).num_labels == 5


def test_assigning_id2label_renames(tagger):
    before = tagger.predict(TEXT)[0]["scores"]
    tagger.config.id2label = NEW
    assert tagger.predict(TEXT)[0]["scores"] == dict(zip(NEW.values(), before.values(), strict=True))


@pytest.mark.parametrize("loader", [DiscourseTagger, AutoModel])
@pytest.mark.parametrize(
    ("arguments", "labels", "tasks"),
    [
        ({"id2label": NEW, "ignore_mismatched_sizes": True}, list(NEW.values()), ["labels", "topics"]),
        ({"label2id": {"b": 1, "a": 0}}, ["a", "b"], ["labels", "topics"]),
        ({"num_labels": 2}, ["LABEL_0", "LABEL_1"], ["labels", "topics"]),
        ({"tasks": [{"name": "role", "labels": ["a", "b", "c"]}]}, ["a", "b", "c"], ["role"]),
    ],
)
def test_other_labels_get_a_new_head(tagger, saved_tagger, caplog, loader, arguments, labels, tasks):
    model, info = loader.from_pretrained(saved_tagger, output_loading_info=True, **arguments)
    assert (list(model.predict(TEXT)[0]["scores"]), model.config.task_names) == (labels, tasks)
    assert info["missing_keys"] == {"heads.0.weight", "heads.0.bias"}
    assert "newly initialized" in caplog.text
    assert not torch.equal(model.heads[0].weight, tagger.heads[0].weight)
    torch.testing.assert_close(model.context.state_dict(), tagger.context.state_dict())


def test_the_same_labels_keep_their_heads_in_any_order(tagger, saved_tagger):
    assert not DiscourseTagger.from_pretrained(saved_tagger, num_labels=3).new_heads
    model = DiscourseTagger.from_pretrained(saved_tagger, tasks=[TOPICS, ROLE])
    assert model.predict(TEXT, task="role") == up_to_rounding(tagger.predict(TEXT))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"id2label": {1: "a", 2: "b"}}, "Number them"),
        ({"id2label": NEW, "num_labels": 2}, "3 labels are named"),
        ({"dropout": 7}, "dropout is 7"),
        ({"problem_type": "regression"}, "problem_type"),
    ],
)
def test_wrong_changes_are_refused(saved_tagger, arguments, message):
    with pytest.raises(ValueError, match=message):
        AutoModel.from_pretrained(saved_tagger, **arguments)


@pytest.mark.parametrize("name", ["small", "general"])
def test_a_bundled_model_opens_by_its_name(name):
    model = DiscourseTagger.from_pretrained(name, device_map="cpu", dtype=torch.bfloat16)
    assert (model.config.id2label[0], model.dtype, model.training) == ("main_event", torch.bfloat16, False)
    assert len(model.predict(TEXT)) == 2


def test_the_bundled_deltas_open_by_their_names(roberta, monkeypatch):
    monkeypatch.setenv("DISCOURSE_HF_ENCODER", roberta)
    model = RelationClassifier.from_pretrained("relations", device_map="auto")
    assert model.predict({"arg1": "The road was flooded.", "arg2": "We had to turn back."})["label"] == "contingency"


def test_a_bare_encoder_with_labels_is_a_new_model(encoder):
    model = DiscourseTagger.from_pretrained(
        encoder, id2label=NEW, problem_type="multi_label_classification", dtype=torch.bfloat16, revision="main"
    )
    assert {weight.dtype for weight in model.parameters()} == {torch.bfloat16}
    assert set(model.predict(TEXT)[0]) >= {"labels", "scores"}
    model = RelationClassifier.from_pretrained(encoder, config=AutoConfig.from_pretrained(encoder, num_labels=4))
    assert (model.config.task(None)["type"], model.config.num_labels) == ("relation", 4)


@pytest.mark.parametrize("loader", [AutoModel, AutoModelForMaskedLM])
def test_a_loaded_encoder_is_wrapped(encoder, tmp_path, loader):
    loaded, tokenizer = loader.from_pretrained(encoder), AutoTokenizer.from_pretrained(encoder)
    model = DiscourseTagger.from_encoder(loaded, tokenizer=tokenizer, tasks=[ROLE])
    model.save_pretrained(tmp_path)
    assert model.get_input_embeddings() is loaded.get_input_embeddings()
    assert DiscourseTagger.from_pretrained(tmp_path).predict(TEXT) == up_to_rounding(model.predict(TEXT))


@pytest.mark.slow
def test_an_encoder_with_its_own_code(encoder, tmp_path):
    odd = shutil.copytree(encoder, tmp_path / "odd")
    (odd / "odd_encoder.py").write_text(
        "from transformers import RobertaConfig, RobertaModel\n"
        "class OddConfig(RobertaConfig):\n    model_type = 'odd'\n"
        "class OddModel(RobertaModel):\n    config_class = OddConfig\n"
    )
    auto_map = {"AutoConfig": "odd_encoder.OddConfig", "AutoModel": "odd_encoder.OddModel"}
    settings = json.loads((odd / "config.json").read_text()) | {"model_type": "odd", "auto_map": auto_map}
    (odd / "config.json").write_text(json.dumps(settings))
    model = DiscourseTagger.from_encoder(odd, tasks=[ROLE], trust_remote_code=True)
    model.save_pretrained(tmp_path / "model")
    shutil.rmtree(odd)
    script = f"""
import json, pytest
from discourse_hf import DiscourseTagger
with pytest.raises(ValueError, match="trust_remote_code=True"):
    DiscourseTagger.from_pretrained({str(tmp_path / "model")!r})
model = DiscourseTagger.from_pretrained({str(tmp_path / "model")!r}, trust_remote_code=True)
print(json.dumps(model.predict({TEXT!r})))
"""
    assert json.loads(python("-c", script).stdout) == up_to_rounding(model.predict(TEXT))


def test_added_tokens_are_read_trained_and_saved(tagger, tmp_path):
    tagger.tokenizer.add_tokens(["[CITATION]"])
    embeddings = tagger.resize_token_embeddings(len(tagger.tokenizer))
    batch = DocumentCollator(tagger.tokenizer, tagger.config)([{"sentences": ["a [CITATION]"], "labels": [0]}])
    tagger(**batch).loss.backward()
    assert embeddings.weight.grad[-1].any()
    tagger.save_pretrained(tmp_path)
    assert AutoModel.from_pretrained(tmp_path).predict("a [CITATION]") == up_to_rounding(tagger.predict("a [CITATION]"))
    tagger.tokenizer.add_special_tokens({"extra_special_tokens": ["[SPEAKER]"]})
    with pytest.raises(ValueError, match=r"\[SPEAKER\] was added as a special token"):
        tagger.resize_token_embeddings(len(tagger.tokenizer))


def test_hidden_states_are_the_encoders_own(either, tmp_path):
    model, batch = either
    model.save_pretrained(tmp_path)
    states = AutoModel.from_pretrained(tmp_path, output_hidden_states=True)(**batch).hidden_states
    first = batch["window_lengths"][0]
    expected = model.encoder(batch["input_ids"][None, :first], output_hidden_states=True).hidden_states
    assert [len(layer) for layer in states] == [len(batch["input_ids"])] * 5
    torch.testing.assert_close([layer[None, :first] for layer in states], list(expected), atol=1e-5, rtol=0)


def test_a_tuple_holds_what_the_mapping_does(either):
    model, batch = either
    as_tuple, output = (model(**batch, output_hidden_states=True, return_dict=form) for form in (False, True))
    assert isinstance(as_tuple, tuple)
    torch.testing.assert_close(as_tuple[:2], (output.loss, output.logits))


def test_a_tokenizers_batch_is_refused_by_naming_the_collator(either):
    model, _ = either
    with pytest.raises(ValueError, match=r"(Document|Pair)Collator\(model.tokenizer"):
        model(**model.tokenizer(["a vote"], return_tensors="pt"))


@pytest.mark.parametrize("way", ["state_dict", "shards", "twice", "copy", "pickle", "eager", "from_config"])
def test_every_way_to_the_same_model(either, tmp_path, way):
    (model, batch), kind = either, type(either[0])
    model.save_pretrained(tmp_path, **({"max_shard_size": "40KB"} if way == "shards" else {}))
    if way == "twice":
        kind.from_pretrained(tmp_path).save_pretrained(tmp_path)
    if way == "from_config":
        other = AutoModel.from_config(AutoConfig.from_pretrained(tmp_path))
        other.load_state_dict(model.state_dict())
    else:
        other = {
            "state_dict": lambda: kind.from_pretrained(None, config=model.config, state_dict=model.state_dict()),
            "copy": lambda: copy.deepcopy(model),
            "pickle": lambda: pickle.loads(pickle.dumps(model)),
            "eager": lambda: kind.from_pretrained(tmp_path, attn_implementation="eager"),
        }.get(way, lambda: kind.from_pretrained(tmp_path))()
    torch.testing.assert_close(other.eval()(**batch).logits, model(**batch).logits)


def test_checkpointing_says_so_and_changes_no_gradient(either):
    (model, batch), gradients = either, []
    for switch in (model.gradient_checkpointing_disable, model.gradient_checkpointing_enable):
        switch()
        model.train().zero_grad()
        torch.manual_seed(0)
        model(**batch).loss.backward()
        gradients.append({name: w.grad.clone() for name, w in model.named_parameters() if w.grad is not None})
    assert model.is_gradient_checkpointing
    torch.testing.assert_close(*gradients)


def test_a_device_map_with_layers_on_disk(either, tmp_path):
    model, batch = either
    model.save_pretrained(tmp_path / "model")
    places = {name: "cpu" for name, _ in model.named_children()} | {"encoder": "disk"}
    with pytest.raises(ValueError, match="one device"):
        AutoModel.from_pretrained(tmp_path / "model", device_map=places, offload_folder=tmp_path)
    assert AutoModel.from_pretrained(tmp_path / "model", device_map="auto")(**batch).loss == model(**batch).loss


def test_top_k_and_function_to_apply(tagger):
    tag = pipeline("discourse-tagging", model=tagger, precision="fp32")
    scores = tag(TEXT)[1]["scores"]
    ranked = sorted(scores.items(), key=lambda item: -item[1])
    for top_k in (2, None):
        found = tag(TEXT, top_k=top_k, truncation=True, batch_size=8)[1]
        assert [(entry["label"], entry["score"]) for entry in found] == ranked[:top_k]
    logits = torch.tensor(list(tag(TEXT, function_to_apply="none")[1]["scores"].values()))
    assert logits.softmax(0).tolist() == pytest.approx(list(scores.values()))


def test_a_pair_in_the_words_of_text_classification(encoder):
    relate = pipeline("discourse-relation", model=make_classifier(encoder))
    expected = relate({"arg1": "the city", "arg2": "a vote"})
    assert relate({"text": "the city", "text_pair": "a vote"}) == expected
    assert relate({"text": ["the city"], "text_pair": ["a vote"]}, top_k=1) == [
        [{"label": expected["label"], "score": expected["score"]}]
    ]


def test_a_subclass_can_change_each_stage(tagger):
    class Shouting(DiscourseTaggingPipeline):
        def preprocess(self, text):
            return super().preprocess(text.upper())

        def postprocess(self, outputs):
            return [sentence["text"] for sentence in super().postprocess(outputs)]

    tag = pipeline("discourse-tagging", model=tagger, pipeline_class=Shouting)
    assert tag(["a vote.", "the city."]) == [["A VOTE."], ["THE CITY."]]
    assert tag.postprocess(tag.forward(tag.preprocess("a vote."))) == ["A VOTE."]
