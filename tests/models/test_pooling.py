"""Sentence embeddings against the stock encoder's states."""

import numpy as np
import pytest
import torch

from discourse_hf import DiscourseTagger, DocumentCollator

from ..tiny import make_tagger

ROW = {"headline": "", "sentences": ["the city said storm.", "a vote"]}


def pooled_and_stock(model):
    """The vector that the BiLSTM gets for the first sentence, and that sentence's states in every layer."""
    seen, batch = [], DocumentCollator(model.tokenizer, model.config)([ROW])
    model.context.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][1]))
    model.eval()(**batch)
    ids = batch["input_ids"].split(batch["window_lengths"].tolist())[1]
    return seen[0], torch.cat(model.encoder(ids[None], output_hidden_states=True).hidden_states).detach()


@pytest.mark.parametrize("pooling", ["start", "token_mean", "learned"])
def test_poolings_of_the_last_layer(encoder, tmp_path, pooling):
    model = make_tagger(encoder, context="sentence", pooling=pooling, middle_layer=0)
    if pooling == "learned":
        torch.nn.init.normal_(model.token_scores.weight, std=0.3)
    model.save_pretrained(tmp_path)
    found, layers = pooled_and_stock(DiscourseTagger.from_pretrained(tmp_path))
    words = layers[-1, 1:-1]
    weights = model.token_scores(words).softmax(0) if pooling == "learned" else 1 / len(words)
    torch.testing.assert_close(found, layers[-1, 0] if pooling == "start" else (weights * words).sum(0))


def test_sbert_wk_against_qr_factorisations(encoder):
    found, layers = pooled_and_stock(make_tagger(encoder, context="sentence", pooling="sbert_wk", trainable_layers=0))
    tokens, variances = [], []
    for states in layers[1:, 1:-1].double().numpy().transpose(1, 0, 2):
        unit, inverse, novelty = states / np.linalg.norm(states, axis=1, keepdims=True), [], []
        for layer in range(len(states)):
            near = [other for other in range(len(states)) if 0 < abs(other - layer) <= 2]
            inverse.append(1 / (unit[near] @ unit[layer]).mean())
            last = np.linalg.qr(states[[*near, layer]].T).R[:, -1]
            novelty.append(abs(last[-1]) / np.linalg.norm(last))
        tokens.append((np.divide(inverse, sum(inverse)) + np.divide(novelty, sum(novelty))) / 2 @ states)
        variances.append((unit[:-1] * unit[1:]).sum(1).var())
    np.testing.assert_allclose(found.detach(), np.average(tokens, axis=0, weights=variances), atol=1e-3)


def test_any_choice_of_layers_can_train(encoder):
    model = make_tagger(encoder, trainable_layers=[2, 4])
    names = [name for name, weight in model.encoder.named_parameters() if weight.requires_grad]
    assert {name.split(".")[2] for name in names} == {"1", "3"}
    assert model.config.frozen_layers == 1
    assert make_tagger(encoder, trainable_layers=[0]).encoder.embeddings.word_embeddings.weight.requires_grad


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"pooling": "start"}, "needs context: sentence"),
        ({"pooling": "sbert_wk"}, "reads a frozen encoder"),
        ({"trainable_layers": [5]}, "allows 0 to 4"),
        ({"trainable_layers": "2,4"}, r"a list of layers such as \[9, 12\]"),
    ],
)
def test_settings_that_cannot_be(encoder, settings, words):
    with pytest.raises(ValueError, match=words):
        make_tagger(encoder, **settings)
