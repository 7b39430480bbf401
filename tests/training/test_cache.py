import errno
import os
from pathlib import Path

import pytest
import torch

from discourse_hf import MultitaskTrainer
from discourse_hf.models.collator import encode_documents, stack_documents
from discourse_hf.training.cache import FrozenLayerCache, cache_depth

from ..tiny import make_documents, make_tagger
from .helpers import make_trainer


def cache_for(model, folder, max_bytes=10**9, dtype=torch.float32):
    return FrozenLayerCache(model, folder, max_bytes=max_bytes, dtype=dtype)


def encoded(model, count=4, seed=0):
    return encode_documents(make_documents(count, seed), model.tokenizer, model.config)


@pytest.mark.parametrize(
    ("trainable", "pooling"), [(0, "mean"), (1, "mean"), ([2, 4], "mean"), (0, "learned"), (0, "sbert_wk")]
)
def test_cached_states_give_the_same_logits(encoder, tmp_path, trainable, pooling):
    for other in (make_tagger(encoder, trainable_layers=count).eval() for count in (0, 2)):
        cache_for(other, tmp_path).build(encoded(other))
    model = make_tagger(encoder, trainable_layers=trainable, pooling=pooling).eval()
    cache, documents = cache_for(model, tmp_path), encoded(model)
    cache.build(documents)
    batch = stack_documents(documents)
    cached = model(**batch, states=cache.entries.load(documents), start_layer=cache.depth)
    torch.testing.assert_close(cached.logits, model(**batch).logits, atol=1e-5, rtol=0)


def test_a_higher_cut_goes_on_from_a_lower_one(encoder, tmp_path):
    lower, higher, calls = *(make_tagger(encoder, trainable_layers=count).eval() for count in (2, 0)), []
    cache_for(lower, tmp_path).build(encoded(lower))
    for number, layer in enumerate(higher.encoder_layers.layers, 1):
        layer.output.register_forward_hook(lambda *_, number=number: calls.append(number))
    cache_for(higher, tmp_path).build(encoded(higher))
    assert calls == [3, 4]


def test_frozen_layers_run_once_for_each_document(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(MultitaskTrainer, "estimate_seconds", lambda self: 0)  # which times a few documents
    counts = []
    for _ in range(2):
        trainer, calls = make_trainer(encoder, tmp_path), []
        trainer.model.encoder.embeddings.register_forward_hook(
            lambda *call, calls=calls: calls.append(call[-1].shape[1])
        )
        trainer.train()
        counts.append(sum(calls))
    datasets = [*trainer.train_dataset.values(), *trainer.eval_dataset.values()]
    assert counts == [sum(len(document.input_ids) for rows in datasets for document in trainer.model.encode(rows)), 0]


def test_the_key_covers_weights_format_windows_and_text(encoder, tmp_path):
    def path(model, seed=0, **options):
        return cache_for(model, tmp_path, **options).entries.path(encoded(model, 1, seed)[0])

    model = make_tagger(encoder)
    paths = [path(model), path(model, seed=1), path(model, dtype=torch.bfloat16)]
    variants = [
        {"context": "sentence"},
        {"trainable_layers": 1},
        {"trainable_layers": 1, "middle_layer": 1},
        {"trainable_layers": 0},
        {"trainable_layers": 0, "pooling": "end"},
    ]
    paths += [path(make_tagger(encoder, **settings)) for settings in variants]
    model.encoder_layers.layers[3].output.dense.bias.data += 1
    assert path(model) == paths[0]
    model.encoder_layers.layers[1].output.dense.bias.data += 1
    assert len({*paths, path(model)}) == len(paths) + 1


def test_the_cut_lies_below_whatever_trains_or_has_dropout(encoder):
    assert [
        cache_depth(make_tagger(encoder, **s)) for s in ({}, {"frozen_dropout": True}, {"trainable_layers": "all"})
    ] == [2, 0, 0]
    model = make_tagger(encoder)
    model.encoder_layers.layers[1].output.dense.bias.requires_grad_(True)
    assert cache_depth(model) == 1


def test_old_entries_go_first(tagger, tmp_path):
    old, recent, new = ([{"sentences": [f"the {word}"]}] for word in ("storm", "crash", "vote"))
    old, recent, new = (encode_documents(rows, tagger.tokenizer, tagger.config) for rows in (old, recent, new))
    cache = cache_for(tagger, tmp_path)
    cache.build(old + recent)
    os.utime(cache.entries.path(old[0]), (0, 0))
    (tmp_path / "notes.txt").write_text("not the cache's")
    cache.max_bytes = int(2.5 * cache.entries.path(recent[0]).stat().st_size)
    cache.build(new)
    assert [cache.entries.load(documents) is not None for documents in (old, recent, new)] == [False, True, True]
    assert (tmp_path / "notes.txt").exists()


def test_a_torn_entry_is_rebuilt(tagger, tmp_path):
    cache, documents = cache_for(tagger, tmp_path), encoded(tagger)
    cache.build(documents)
    cache.entries.path(documents[1]).write_bytes(b"torn")
    assert cache.entries.load(documents) is None
    cache.build(documents)
    assert cache.entries.load(documents) is not None


@pytest.mark.parametrize("problem", ["full disk", "small limit"])
def test_training_is_the_same_without_room(encoder, tmp_path, monkeypatch, caplog, problem):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    expected = make_trainer(encoder, tmp_path / "a", optim="sgd", num_train_epochs=1)
    expected.train()
    if problem == "full disk":
        monkeypatch.setattr(Path, "write_bytes", full)
    trainer = make_trainer(
        encoder,
        tmp_path / "b",
        optim="sgd",
        num_train_epochs=1,
        save_strategy="no",
        frozen_cache_gb=2e-5 if problem == "small limit" else 1,
    )
    trainer.train()
    assert ("without the cache" if problem == "full disk" else "has room for") in caplog.text
    torch.testing.assert_close(trainer.model.state_dict(), expected.model.state_dict(), atol=1e-6, rtol=0)


def test_heads_only_caches_every_layer(encoder, tmp_path):
    trainer = make_trainer(encoder, tmp_path, heads_only=True, max_steps=2)
    trainer.train()
    assert trainer.train_batches["role", [0]]["start_layer"] == trainer.model.config.encoder_config.num_hidden_layers
