import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel

from discourse_hf import DiscourseTagger, load_tagger

from ..processes import python
from ..rounding import up_to_rounding

TEXT = "The city storm. People said awful."
FIXTURES = Path(__file__).parent.parent / "fixtures"


@pytest.fixture
def folder(saved_tagger, tmp_path):
    return shutil.copytree(saved_tagger, tmp_path / "model")


def test_a_round_trip_keeps_results_task_order_and_freezing(tagger, saved_tagger):
    # With this on, a tensor that loading leaves uninitialised is NaN.
    torch.use_deterministic_algorithms(True)
    try:
        loaded = AutoModel.from_pretrained(saved_tagger)
    finally:
        torch.use_deterministic_algorithms(False)
    assert type(loaded) is DiscourseTagger
    assert loaded.config.tasks == tagger.config.tasks
    assert [p.requires_grad for p in loaded.parameters()] == [p.requires_grad for p in tagger.parameters()]
    assert loaded.predict(TEXT) == up_to_rounding(tagger.predict(TEXT))
    assert json.loads((saved_tagger / "config.json").read_text())["format_version"] == 2


@pytest.mark.slow
def test_it_loads_as_remote_code_where_the_package_is_absent(tagger, saved_tagger, tmp_path):
    script = f"""
import json, sys
sys.modules["discourse_hf"] = None
from transformers import AutoModel
model = AutoModel.from_pretrained({str(saved_tagger)!r}, trust_remote_code=True)
model.save_pretrained({str(tmp_path)!r})
print(json.dumps([type(model).__module__, model.predict({TEXT!r})]))
"""
    module, sentences = json.loads(python("-c", script, env={"HF_HUB_OFFLINE": "1"}).stdout)
    assert module.startswith("transformers_modules")
    for expected in (tagger.predict(TEXT), load_tagger(tmp_path).predict(TEXT)):
        assert [s["scores"] for s in sentences] == [pytest.approx(s["scores"], abs=1e-5) for s in expected]


@pytest.mark.parametrize("version", ["format_1", "format_2"])
def test_a_stored_tagger_still_gives_its_predictions(version):
    model = load_tagger(FIXTURES / version)
    for task, expected in json.loads((FIXTURES / version / "predictions.json").read_text()).items():
        assert [s["scores"] for s in model.predict(TEXT, task=task, precision="fp32")] == [
            pytest.approx(s, abs=1e-4) for s in expected
        ]


def test_a_relation_model_of_format_1_still_gives_its_predictions():
    model = AutoModel.from_pretrained(FIXTURES / "format_1_relation")
    for pair in json.loads((FIXTURES / "format_1_relation" / "predictions.json").read_text()):
        assert model.predict(pair, precision="fp32")["scores"] == pytest.approx(pair["scores"], abs=1e-4)


@pytest.mark.parametrize("change", [{"lstm_size": 9}, {"tasks": [{"name": "role", "labels": ["a", "b", "c"]}]}])
def test_weights_of_another_shape_or_with_more_heads_are_refused(folder, change):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, **change}))
    with pytest.raises(ValueError, match=r"do not fit its config\.json"):
        AutoModel.from_pretrained(folder)


def test_a_newer_format_is_refused(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, "format_version": 99}))
    with pytest.raises(ValueError, match=r"format version 99.*Upgrade"):
        AutoModel.from_pretrained(folder)


def test_damaged_weights_are_refused(folder):
    path = folder / "model.safetensors"
    save_file({name: tensor.clone() for name, tensor in load_file(path).items() if name != "heads.0.bias"}, path)
    with pytest.raises(ValueError, match=r"lacks 1 of the model's weights, such as heads\.0\.bias"):
        load_tagger(folder)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match="damaged"):
        load_tagger(folder)


def test_a_folder_without_its_tokenizer_is_refused(folder):
    for path in folder.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(ValueError, match="no usable tokenizer"):
        load_tagger(folder)


def test_a_bare_encoder_is_not_a_tagger(encoder):
    with pytest.raises(ValueError, match="id2label"):
        DiscourseTagger.from_pretrained(encoder)
