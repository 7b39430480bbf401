"""`--fast`: the int8 encoder, its cache, and the commands that use it."""

import json
import os

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

from discourse_hf import DiscourseTagger
from discourse_hf.inference import fast
from discourse_hf.inference.exporting import cache
from discourse_hf.inference.exporting.int8 import Int8Linear, Rotation
from discourse_hf.inference.exporting.tracing import save, trace
from discourse_hf.inference.runtime import make_predictor
from discourse_hf.models.prediction import DocumentPredictor
from discourse_hf.models.sentence_encoder import Windows

from ..tiny import ROLE, SETTINGS, make_classifier, make_documents, make_encoder, make_pairs, make_tagger


@pytest.mark.slow
@pytest.mark.parametrize("middle", [0, 3])
def test_the_encoder_stays_near_fp32_and_ignores_its_batch(encoder, middle):
    model = make_tagger(encoder, middle_layer=middle).eval()
    encoded, int8 = model.encode(make_documents(4)), fast.Int8Encoder(model)
    batch = model.stack(encoded)
    lists = (batch[key].tolist() for key in ("window_lengths", "window_pieces"))
    wanted = model.run_encoder(Windows(batch["input_ids"], batch["token_pieces"], *lists), None, 0)
    together = int8(batch)["states"]
    assert torch.cosine_similarity(together, wanted).min() > 0.995
    assert torch.equal(together, torch.cat([int8(model.stack([document]))["states"] for document in encoded]))


@pytest.mark.slow
def test_it_serves_a_head_that_cannot_be_exported(encoder, without_amx):
    model = DiscourseTagger.from_encoder(encoder, tasks=[ROLE | {"head": "crf"}], **SETTINGS).eval()
    found, wanted = (
        [score for sentence in predict("The city said. People vote.") for score in sentence["scores"].values()]
        for predict in (
            make_predictor(DocumentPredictor, model, **how) for how in ({"fast": True}, {"precision": "fp32"})
        )
    )
    assert found != wanted
    assert found == pytest.approx(wanted, abs=0.005)


@pytest.mark.slow
def test_relate_stays_near_fp32_and_does_not_resume_without_it(cli, encoder, tmp_path, without_amx):
    make_classifier(encoder).save_pretrained(tmp_path / "model")
    (tmp_path / "pairs.jsonl").write_text("".join(json.dumps(pair) + "\n" for pair in make_pairs(8)))
    command = ("relate", tmp_path / "pairs.jsonl", "--model", tmp_path / "model")
    found, wanted = (
        [score for line in cli(*command, *options)[1].splitlines() for score in json.loads(line)["scores"].values()]
        for options in (["--fast"], ["--precision", "fp32"])
    )
    assert found != wanted
    assert found == pytest.approx(wanted, abs=0.03)
    assert cli(*command, "--fast", "--output", tmp_path / "out.csv")[0] == 0
    assert "fast = True" in cli(*command, "--resume", "--output", tmp_path / "out.csv")[2]


@pytest.mark.parametrize(
    ("model_type", "settings", "words"),
    [("modernbert", {}, "modernbert"), ("roberta", {"pooling": "sbert_wk", "trainable_layers": 0}, "sbert_wk")],
)
def test_a_model_is_refused_by_its_setting(tmp_path, model_type, settings, words):
    with pytest.raises(ValueError, match=f"--fast cannot run a model with .*{words}"):
        fast.Int8Encoder(make_tagger(make_encoder(tmp_path, model_type), **settings))


def test_the_largest_inputs_do_not_overflow(tmp_path):
    linear = Int8Linear(torch.ones(33, 70), torch.zeros(33), torch.zeros(1, 70), block=1)
    save(trace(linear, {"states": torch.zeros(3, 70)}, ["rows"], {"sums": "rows"}), tmp_path)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for rows in (1, 9):
        (sums,) = session.run(None, {"states": np.ones((rows, 70), np.float32)})
        np.testing.assert_allclose(sums, np.full((rows, 33), 70), rtol=1e-5)


@pytest.mark.parametrize("width", [128, 48, 7])
def test_a_rotation_keeps_products_and_spreads_an_outlier(width):
    rotate, rows = Rotation(width, 64), torch.randn(5, width, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(rotate(rows) @ rotate(rows).T, rows @ rows.T, atol=1e-4, rtol=0)
    assert rotate(torch.eye(width)).abs().max() == pytest.approx({128: 1 / 8, 48: 1 / 4, 7: 1}[width])


def test_the_key_follows_the_weights_and_the_settings_that_reach_the_encoder(tagger):
    first = fast._cache_key(tagger, None)
    tagger.config.language = "de"
    assert fast._cache_key(tagger, tagger.weights_digest()[:16]) == first
    tagger.config.middle_layer += 1
    second = fast._cache_key(tagger, None)
    next(module for module in tagger.encoder.modules() if isinstance(module, nn.Linear)).weight.data[0, 0] += 1e-3
    assert len({first, second, fast._cache_key(tagger, None)}) == 3


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    """Gives a function that opens the entry named by a letter, and says whether it had to be exported."""
    monkeypatch.setattr(cache, "cached_assets_path", lambda *_, **__: tmp_path / "cache")

    def fetch(letter):
        exports = []

        def export(folder):
            exports.append(folder)
            (folder / "model.onnx").write_text(letter)
            (folder / "model.onnx.data").write_bytes(bytes(1000))

        with cache.cached_export(letter * 64, export) as folder:
            assert (folder / "model.onnx.data").read_bytes() == bytes(1000)
            assert (folder / "model.onnx").read_text() == letter
        return bool(exports)

    return fetch


def test_an_entry_is_made_once_and_again_when_damaged(fetch, tmp_path):
    assert [fetch("a"), fetch("a"), fetch("b")] == [True, False, True]
    (tmp_path / "cache" / ("a" * 32) / "model.onnx.data").write_bytes(b"x" * 1000)
    assert [fetch("a"), fetch("a"), fetch("b")] == [True, False, False]


def test_the_least_recently_used_entry_and_leftovers_are_deleted(fetch, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 2500)
    for age, letter in enumerate("ab"):
        fetch(letter)
        os.utime(tmp_path / "cache" / (letter * 32), (age, age))
    (tmp_path / "cache" / f".{'d' * 32}.killed.partial").mkdir()
    (tmp_path / "cache" / "mine").mkdir()
    assert [fetch("a"), fetch("c")] == [False, True]
    assert {path.name for path in (tmp_path / "cache").iterdir()} == {"a" * 32, "c" * 32, "mine"}


def test_an_interrupted_export_leaves_no_entry(fetch):
    def interrupted(folder):
        (folder / "model.onnx").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), cache.cached_export("a" * 64, interrupted):
        pass
    assert fetch("a")


def test_a_cache_that_cannot_be_written_is_done_without(fetch, monkeypatch, caplog):
    def refused(*_, **__):
        raise PermissionError("read-only file system")

    monkeypatch.setattr(cache, "cached_assets_path", refused)
    assert [fetch("a"), fetch("a")] == [True, True]
    assert "HF_ASSETS_CACHE" in caplog.text
