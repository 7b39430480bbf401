"""The middle layer, the opening, the relative place and the neighbours, each against a plain calculation."""

import math

import pytest
import torch

from discourse_hf import DocumentCollator
from discourse_hf.models.document_context import neighbours, relative_positions
from discourse_hf.models.sentence_encoder import Windows
from discourse_hf.models.standardiser import Standardiser

from ..tiny import make_documents, make_encoder, make_tagger


def windows_of(model):
    batch = DocumentCollator(model.tokenizer, model.config)(make_documents(3))
    lists = (batch[key].tolist() for key in ("window_lengths", "window_pieces"))
    return batch, Windows(batch["input_ids"], batch["token_pieces"], *lists)


@pytest.mark.parametrize("kind", ["roberta", "modernbert", "mpnet", "distilbert"])
def test_the_middle_layer_gives_each_sentences_mean_and_opening(tmp_path, kind):
    model = make_tagger(make_encoder(tmp_path, kind), middle_layer=2).eval()
    _, windows = windows_of(model)
    with torch.no_grad():
        found = model.run_encoder(windows, None, 0)
        outputs = (
            model.encoder(ids[None], output_hidden_states=True) for ids in windows.input_ids.split(windows.lengths)
        )
        states = torch.cat([output.hidden_states[2][0] for output in outputs])
    for piece, vector in enumerate(found):
        own = states[windows.token_pieces == piece]
        weights = torch.tensor([math.exp(-place / 4) for place in range(len(own))])
        expected = torch.cat([own.mean(0), weights @ own / weights.sum()])
        torch.testing.assert_close(vector[:64], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("cut", [1, 2, 3, 4])
def test_the_layers_can_be_cut_on_either_side_of_the_middle_one(encoder, cut):
    model = make_tagger(encoder, middle_layer=2).eval()
    _, windows = windows_of(model)
    lower = model.run_encoder(windows, None, 0, cut)
    torch.testing.assert_close(model.run_encoder(windows, lower, cut), model.run_encoder(windows, None, 0))


@pytest.mark.parametrize("count", [1, 2, 30])
def test_neighbours(count):
    vectors = torch.randn(count, 3, generator=torch.Generator().manual_seed(count))
    for own, found in enumerate(neighbours(vectors)):
        weights = torch.tensor([math.exp(-abs(own - at) / 2) * (0 < abs(own - at) <= 8) for at in range(count)])
        torch.testing.assert_close(found, weights @ vectors / (weights.sum() or 1))


def test_a_place_is_the_same_in_a_short_and_a_long_document():
    short, long = (relative_positions(count, torch.device("cpu")) for count in (11, 661))
    torch.testing.assert_close(short, long[::66])
    assert len(long.unique(dim=0)) == 661
    assert short[::2, :6].argmax(1).tolist() == list(range(6))
    assert relative_positions(1, torch.device("cpu"))[0, 6:].tolist() == [1, 1]


def test_a_dimension_that_never_varies_is_not_blown_up():
    vectors = torch.randn(50, 9, generator=torch.Generator().manual_seed(0))
    vectors[:, 0] *= 1e-30
    (standardiser := Standardiser(9)).fit(vectors)
    assert standardiser(torch.ones(1, 9)).abs().max() < 20
