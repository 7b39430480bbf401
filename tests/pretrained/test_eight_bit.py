import json

import pytest
import torch

from discourse_hf import RelationClassifier, load_tagger
from discourse_hf.pretrained import compact

from ..rounding import up_to_rounding
from ..tiny import make_classifier, make_pairs
from ..training.helpers import write_recipe

TEXT = "The city storm. People said awful."


@pytest.fixture(autouse=True)
def _round_tiny_matrices(monkeypatch):
    monkeypatch.setattr(compact, "_FEWEST_ROUNDED", 500)


@pytest.fixture
def stored(tagger, tmp_path):
    compact.save_eight_bit(compact.round_to_eight_bits(tagger), tmp_path / "stored", tagger)
    return tmp_path / "stored"


def test_each_weight_is_within_half_a_level_of_its_row():
    weight = torch.randn(40, 30, generator=torch.Generator().manual_seed(0)) * torch.logspace(-4, 4, 40)[:, None]
    weight[3] = 0
    kept = compact.quantised({"matrix": weight, "bias": weight[5]})
    back = compact.restored(kept)
    assert (kept["matrix"].dtype, set(back)) == (torch.int8, {"matrix", "bias"})
    assert ((back["matrix"] - weight).abs() <= weight.abs().amax(1, keepdim=True) / 253.9).all()
    assert torch.equal(back["bias"], weight[5])


@pytest.mark.slow
def test_a_run_stores_the_model_that_it_scored(cli, encoder, tmp_path):
    assert cli("train", write_recipe(encoder, tmp_path), "--eight_bit")[0] == 0
    whole, small = tmp_path / "run/model", tmp_path / "run/eight_bit"
    assert (small / compact.EIGHT_BIT_FILE).stat().st_size < 0.5 * (whole / "model.safetensors").stat().st_size
    torch.testing.assert_close(load_tagger(small).state_dict(), load_tagger(whole).state_dict(), atol=0, rtol=0)
    assert load_tagger(small).predict(TEXT) == up_to_rounding(load_tagger(whole).predict(TEXT))


def test_a_relation_model_with_a_vae_comes_back_whole(encoder, tmp_path):
    model = make_classifier(encoder, vae="tokens", reanchoring=True)
    compact.save_eight_bit(compact.round_to_eight_bits(model), tmp_path, model)
    assert RelationClassifier.from_pretrained(tmp_path).predict(make_pairs(3)) == up_to_rounding(
        model.predict(make_pairs(3))
    )


def test_files_that_do_not_fit_are_refused(stored):
    config = stored / "config.json"
    config.write_text(json.dumps({**json.loads(config.read_text()), "lstm_size": 5}))
    with pytest.raises(ValueError, match=r"do not fit its config\.json, as at context\.lstm"):
        load_tagger(stored)
    (stored / compact.EIGHT_BIT_FILE).write_bytes(b"cut")
    with pytest.raises(ValueError, match="is damaged"):
        load_tagger(stored)


def test_a_folder_named_small_wins_over_the_bundled_name(stored, monkeypatch):
    monkeypatch.chdir(stored.parent)
    with pytest.raises(ValueError, match="'small' is not a RelationClassifier"):
        RelationClassifier.from_pretrained("small")
    stored.rename("small")
    assert load_tagger("small").config.task_names == ["role", "topics"]
