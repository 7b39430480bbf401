"""The unpadded layers against transformers' own forward pass."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from discourse_hf import DocumentCollator, load_tagger
from discourse_hf.models import sentence_encoder
from discourse_hf.models.attention import Rows, attend_by_products, attend_in_turn, attend_padded
from discourse_hf.models.collator import encode_documents
from discourse_hf.models.sentence_encoder import TokenDropout, Windows, run_layers

from ..tiny import make_documents, make_encoder, make_tagger


@pytest.fixture(scope="module", params=["roberta", "bert", "xlm-roberta", "modernbert"])
def any_encoder(request, tmp_path_factory):
    return make_encoder(tmp_path_factory.mktemp("encoder"), request.param)


def windows_of(model, documents):
    batch = DocumentCollator(model.tokenizer, model.config)(documents)
    return Windows(
        batch["input_ids"], batch["token_pieces"], batch["window_lengths"].tolist(), batch["window_pieces"].tolist()
    )


def stock_states(model, windows, layer):
    outputs = [model.encoder(ids[None], output_hidden_states=True) for ids in windows.input_ids.split(windows.lengths)]
    return torch.cat(
        [(output.last_hidden_state if layer is None else output.hidden_states[layer])[0] for output in outputs]
    )


@pytest.mark.parametrize("context", ["sentence", "window"])
def test_end_pooling_is_exactly_the_stock_encoders_state(any_encoder, context):
    model = make_tagger(any_encoder, context=context, pooling="end").eval()
    windows = windows_of(model, make_documents(4))
    expected = stock_states(model, windows, None)[windows.input_ids == model.tokenizer.sep_token_id]
    torch.testing.assert_close(run_layers(model.encoder_layers, windows), expected, atol=2e-5, rtol=0)


@pytest.mark.parametrize("lengths", [[5, 9], [20, 12]])
def test_filler_rows_change_no_result_and_no_gradient(any_encoder, lengths):
    layers = make_tagger(any_encoder).eval().encoder_layers
    states = torch.randn(sum(lengths), layers.encoder.config.hidden_size, requires_grad=True)
    tokens, pair = Rows.of_windows(lengths, "cpu"), Rows.of_windows([1, 1], "cpu")
    assert len(tokens.with_filler(states)[0]) % 32 == 0
    for asking in ((states, tokens), (states[[0, lengths[0]]], pair)):
        outputs = [run(1, states, tokens, *asking) for run in (layers.run, layers.run_rounded)]
        torch.testing.assert_close(*outputs)
        torch.testing.assert_close(*(torch.autograd.grad(o[:, 0].sum(), states, retain_graph=True) for o in outputs))


def test_mean_pooling_queries_the_last_layer_with_each_sentences_mean(encoder):
    model = make_tagger(encoder).eval()
    windows = windows_of(model, [{"headline": "the city", "sentences": ["a storm.", "people said awful."]}])
    below = stock_states(model, windows, 3)
    means = torch.stack([below[windows.token_pieces == piece].mean(0) for piece in range(3)])
    # The stock layer, with the means appended as tokens that nothing may attend to.
    mask = (torch.arange(len(below) + 3) < len(below)).expand(1, 1, len(below) + 3, -1)
    expected = model.encoder.encoder.layer[3](torch.cat([below, means])[None], attention_mask=mask)[0, -3:]
    torch.testing.assert_close(run_layers(model.encoder_layers, windows), expected, atol=2e-5, rtol=0)


def test_token_dropout_equals_the_stock_layers_with_the_dropped_tokens_masked_in_the_last(encoder):
    model, dropout = make_tagger(encoder).eval(), TokenDropout(layer=2, rate=0.5)
    windows = windows_of(model, [{"headline": "the city vote", "sentences": ["a storm on Monday.", "people said so."]}])
    torch.manual_seed(0)
    kept, _ = dropout.kept(Rows.of_windows(windows.lengths, "cpu"), windows.token_pieces)
    assert not kept.all()
    below = stock_states(model, windows, 3)
    means = torch.stack([below[kept & (windows.token_pieces == piece)].mean(0) for piece in range(3)])
    mask = torch.cat([kept, torch.zeros(3, dtype=torch.bool)]).expand(1, 1, len(below) + 3, -1)
    expected = model.encoder.encoder.layer[3](torch.cat([below, means])[None], attention_mask=mask)[0, -3:]
    torch.manual_seed(0)
    torch.testing.assert_close(run_layers(model.encoder_layers, windows, dropout=dropout), expected, atol=2e-5, rtol=0)


@given(st.integers(0, 1000), st.floats(0, 0.99))
def test_token_dropout_keeps_its_share_and_a_token_of_every_piece(shared_tagger, seed, rate):
    windows = windows_of(shared_tagger, [*make_documents(2, seed), {"sentences": ["city " * 2000]}])
    tokens = Rows.of_windows(windows.lengths, "cpu")
    torch.manual_seed(seed)
    kept, rows = TokenDropout(0, rate).kept(tokens, windows.token_pieces)
    assert set(windows.token_pieces[kept].tolist()) == set(windows.token_pieces.tolist())
    assert [int(window[0]) for window in rows.positions.split(rows.counts)] == [0] * len(windows.lengths)
    assert kept.float().mean().item() == pytest.approx(1 - rate, abs=0.07)


@pytest.mark.parametrize("layers", [1, 2, "all"])
def test_token_dropout_acts_only_in_training(any_encoder, layers):
    plain, thinned = (make_tagger(any_encoder, trainable_layers=layers, dropout=0, token_dropout=r) for r in (0, 0.6))
    batch = DocumentCollator(plain.tokenizer, plain.config)(make_documents(4))
    output = thinned(**batch)
    plain.load_state_dict(thinned.state_dict())  # for the statistics that the first batch has set
    output.loss.backward()
    assert all(weight.grad.isfinite().all() for weight in thinned.encoder_layers.layers[-1].parameters())
    assert not torch.allclose(output.logits, plain(**batch).logits, atol=1e-3)
    assert torch.equal(thinned.eval()(**batch).logits, plain.eval()(**batch).logits)


@pytest.mark.parametrize("settings", [{"pooling": "end"}, {"trainable_layers": 0}])
def test_token_dropout_is_refused_where_it_could_do_nothing(encoder, settings):
    with pytest.raises(ValueError, match="token_dropout needs pooling: mean and a trainable layer"):
        make_tagger(encoder, token_dropout=0.5, **settings)


def test_every_encoder_trains_saves_and_ignores_its_batch(any_encoder, tmp_path):
    model, documents = make_tagger(any_encoder), make_documents(5)
    collate = DocumentCollator(model.tokenizer, model.config)
    model(**collate(documents)).loss.backward()
    moved = [any(p.grad is not None for p in layer.parameters()) for layer in model.encoder_layers.layers]
    assert moved == [False, False, True, True]
    model.save_pretrained(tmp_path)
    alone = torch.cat([model.eval()(**collate([document])).logits for document in documents])
    torch.testing.assert_close(load_tagger(tmp_path)(**collate(documents)).logits, alone, atol=1e-5, rtol=0)


@pytest.mark.parametrize("reach", [None, 2])
def test_the_gpu_form_of_attention_equals_the_cpu_form(reach):
    torch.manual_seed(0)
    keys, queries = Rows.of_windows([3, 9, 5], "cpu"), Rows([1, 3, 2], torch.tensor([1.5, 1, 4.5, 8, 0, 3]))
    inputs = [torch.randn(rows, 2, 4, requires_grad=True) for rows in (6, 17, 17)]
    results = [method(*inputs, queries, keys, reach) for method in (attend_in_turn, attend_padded)]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(result.square().sum(), inputs) for result in results))


def test_padded_attention_builds_its_indices_once_and_never_indexes_by_a_mask():
    rows, inputs = Rows.of_windows([3, 9, 5], "cpu"), [torch.randn(17, 2, 4) for _ in range(3)]
    attend_padded(*inputs, rows, rows, 2)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as later_layer:
        attend_padded(*inputs, rows, rows, 2)
    operations = {event.name for event in later_layer.events()}
    assert "aten::index" in operations
    assert not operations & {"aten::nonzero", "aten::cumsum"}


def test_a_long_document_passes_through_the_encoder_in_bounded_chunks(tagger, monkeypatch):
    batch = DocumentCollator(tagger.tokenizer, tagger.config)([{"sentences": ["the city said storm."] * 200}])
    whole, sizes = tagger(**batch).logits, []
    monkeypatch.setattr(sentence_encoder, "chunk_tokens", lambda device: 100)
    tagger.encoder.encoder.layer[0].intermediate.register_forward_pre_hook(
        lambda _, inputs: sizes.append(len(inputs[0]))
    )
    torch.testing.assert_close(tagger(**batch).logits, whole, atol=1e-5, rtol=0)
    assert max(sizes) <= 100 < sum(sizes) == len(batch["input_ids"])


@pytest.fixture(scope="module")
def shared_tagger(encoder):
    return make_tagger(encoder)


@given(st.lists(st.sampled_from(["", "a storm", "</s> <mask> <s>", "😀", "city " * 70]), max_size=8))
def test_windows_hold_every_token_once(shared_tagger, sentences):
    tokenizer = shared_tagger.tokenizer
    (document,) = encode_documents([{"sentences": sentences}], tokenizer, shared_tagger.config)
    assert max(document.window_lengths) <= 48
    assert sum(document.window_lengths) == len(document.input_ids)
    for unit, text in enumerate(["", *sentences]):
        pairs = zip(document.input_ids, document.token_pieces, strict=True)
        ids = [token for token, piece in pairs if piece >= 0 and document.piece_units[piece] == unit]
        assert tokenizer.decode(ids, skip_special_tokens=True).strip() == text.strip()


@given(st.integers(1, 70), st.integers(1, 70))
def test_attention_by_products_has_the_result_and_gradients_of_torchs(queries, keys):
    torch.manual_seed(queries * keys)
    inputs = [torch.randn(2, rows, 4, dtype=torch.float64, requires_grad=True) for rows in (queries, keys, keys)]
    found, expected = attend_by_products(*inputs), torch.nn.functional.scaled_dot_product_attention(*inputs)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(result.square().sum(), inputs) for result in (found, expected)))
