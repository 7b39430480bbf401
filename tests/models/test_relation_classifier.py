import json

import numpy as np
import pytest
import torch
from transformers import AutoModel, pipeline

from discourse_hf import PairCollator, RelationClassifier
from discourse_hf.models.losses import any_sense_cross_entropy
from discourse_hf.models.pairs import best_sense
from discourse_hf.models.recurrence import recur
from discourse_hf.models.vae import kl_divergence, on_sphere, sampling_risk

from ..processes import python
from ..rounding import up_to_rounding
from ..tiny import EVERYTHING, RELATION, RELATION_SIZES, make_classifier, make_pairs

FORMS = [
    {},
    {"readout": "first"},
    {"readout": "mask"},
    {"interactive_attention": True},
    {"vae": "tokens"},
    {"vae": "readout", "reanchoring": True},
    EVERYTHING,
]


def batch_of(model, pairs):
    return PairCollator(model.tokenizer, model.config)(pairs)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("classification", {"encoder", "attention", "mlp", "heads.0.labels"}),
        ("vae", {"vae"}),
        ("risk", {"encoder"}),
        ("connective", {"encoder", "heads.0.connectives"}),
        ("hierarchy", {"encoder", "attention", "mlp", "heads.0.subsenses"}),
    ],
)
def test_which_weights_each_loss_moves(encoder, loss, expected):
    model = make_classifier(encoder, **EVERYTHING)
    model(**batch_of(model, make_pairs(6))).losses[loss].backward()
    moved = [name for name, weight in model.named_parameters() if weight.grad is not None and weight.grad.any()]
    assert {name.rsplit(".", 1)[0] if name.startswith("heads") else name.split(".")[0] for name in moved} == expected
    assert loss != "vae" or len(moved) == len(list(model.vae.parameters()))


@pytest.mark.parametrize("settings", FORMS)
def test_neither_gold_labels_nor_padding_reach_the_logits(encoder, settings):
    model, pairs = make_classifier(encoder, **settings), make_pairs(5)
    bare = [{key: pair[key] for key in ("arg1", "arg2")} for pair in pairs]
    for training in (True, False):
        logits = []
        for rows in (pairs, bare, [{**pair, "labels": ["event"]} for pair in pairs]):
            torch.manual_seed(1)
            logits.append(model.train(training)(**batch_of(model, rows)).logits)
        assert logits[0].equal(logits[1])
        assert logits[0].equal(logits[2])
    assert model.train().predict(bare) == model.predict(bare)
    alone = torch.cat([model.eval()(**batch_of(model, [pair])).logits for pair in bare])
    torch.testing.assert_close(alone, logits[0], atol=1e-7, rtol=1e-4)


@pytest.mark.parametrize("lengths", [[3, 7, 1, 5], [40, 1, 1, 1, 1, 1]])
def test_the_bilstm_gives_each_sequence_what_it_would_get_alone(lengths):
    torch.manual_seed(0)
    lstm, values = torch.nn.LSTM(4, 3, bidirectional=True), torch.randn(len(lengths), max(lengths), 4)
    together = recur(lstm, values, torch.arange(max(lengths)) < torch.tensor(lengths)[:, None])
    alone = torch.nn.utils.rnn.pad_sequence([lstm(row[:n])[0] for row, n in zip(values, lengths, strict=True)], True)
    torch.testing.assert_close(together, alone)
    gradients = [torch.autograd.grad(output.square().sum(), lstm.parameters()) for output in (together, alone)]
    torch.testing.assert_close(*gradients)


def test_the_vae_samples_only_in_training(encoder):
    model = make_classifier(encoder, vae="tokens", dropout=0)
    batch = batch_of(model, make_pairs(3))
    assert not model(**batch).logits.equal(model(**batch).logits)


def test_the_readout_is_the_stock_encoders_state(encoder):
    model = make_classifier(encoder, readout="mask").eval()
    batch = batch_of(model, make_pairs(1))
    stock = model.encoder(batch["input_ids"][None]).last_hidden_state[0]
    expected = stock[batch["input_ids"] == model.tokenizer.mask_token_id]
    torch.testing.assert_close(model(**batch).pair_embeddings, expected, atol=2e-5, rtol=0)


@pytest.mark.slow
def test_the_risk_alone_teaches_the_encoder_the_labels(encoder):
    sizes = {"latent_size": 32, "lstm_size": 32, "filters": 32}
    model = make_classifier(encoder, vae="readout", reanchoring=True, anchor_scale=0.03, kl_weight=0.5, **sizes)
    batch, unseen = batch_of(model, make_pairs(90)), batch_of(model, make_pairs(90, 1))
    anchors, optimizer = model.heads[0].anchors.clone(), torch.optim.Adam(model.parameters(), 0.005)

    def accuracy():
        """Of the nearest anchor, on pairs that are given without their labels."""
        states = model.eval()(**{**unseen, "labels": None}).pair_embeddings
        nearest = ((states - states.mean(0)) / states.std(0) @ anchors.T).argmax(1)
        return (nearest == unseen["labels"][:, 0]).float().mean()

    assert accuracy() < 0.55
    for _ in range(80):
        optimizer.zero_grad()
        output = model.train()(**batch)
        (output.losses["risk"] + output.losses["vae"]).backward()
        optimizer.step()
    assert accuracy() > 0.8
    assert output.statistics["risk"] < output.statistics["risk_without_input"] - 0.1
    assert model.heads[0].anchors.equal(anchors)


def test_a_sense_lies_under_its_label(encoder):
    senses = ["event.cause", "event.level-of-detail", "context.setting"]
    tasks = [{**RELATION, "subsenses": senses}]
    model = RelationClassifier.from_encoder(encoder, tasks=tasks, **RELATION_SIZES)
    head, found = model.heads[0], []
    head.subsenses.bias.data = torch.tensor([10.0, 20, 30])
    for label in range(3):
        head.labels.bias.data = 50 * torch.eye(3)[label]
        found.append(model.predict(make_pairs(1)[0])["sense"])
    assert found == ["event.level-of-detail", "context.setting", None]
    assert best_sense("event_level_of_detail", senses, [3, 1, 2]) == "event.level-of-detail"


def test_the_vae_learns_without_collapsing(encoder):
    model = make_classifier(encoder, vae="tokens", trainable_layers=0)
    batch, optimizer, errors = batch_of(model, make_pairs(12)), torch.optim.Adam(model.vae.parameters(), 0.02), []
    for _ in range(60):
        optimizer.zero_grad()
        output = model(**batch)
        output.losses["vae"].backward()
        optimizer.step()
        errors.append(output.statistics["reconstruction"])
    assert errors[-1] < errors[0] / 2
    assert output.statistics["active_units"] >= 4


def test_the_formulas():
    torch.manual_seed(0)
    variants, anchors, gold = torch.randn(2, 5), on_sphere(torch.randn(3, 5)), torch.tensor([2, 0])
    risks = []
    for variant, label in zip(variants.numpy(), gold, strict=True):
        deviation = [np.mean((variant / np.sqrt(np.mean(variant**2)) - anchor) ** 2) for anchor in anchors.numpy()]
        risks.append(0.7 * deviation.pop(label) - 0.2 * np.mean(deviation))
    assert sampling_risk(variants, anchors, gold, 0.7, 0.2).item() == pytest.approx(np.mean(risks), rel=1e-5)

    mean, log_variance, normal = torch.randn(4), torch.randn(4), torch.distributions.Normal
    expected = torch.distributions.kl_divergence(normal(mean, log_variance.exp().sqrt()), normal(0.0, 1.0))
    torch.testing.assert_close(kl_divergence(mean, log_variance), expected)

    logits, labels = torch.randn(3, 3), torch.tensor([[0, 2], [1, -100], [-100, -100]])
    logs = logits.log_softmax(-1)
    torch.testing.assert_close(
        any_sense_cross_entropy(logits, labels, 0), -((logs[0, 0] + logs[0, 2]) / 2 + logs[1, 1]) / 2
    )


def test_long_arguments_lose_their_far_ends_and_are_counted(encoder, caplog):
    model, far = make_classifier(encoder), "city " * 20
    long = [{"arg1": f"{word} {far}a", "arg2": f"the {far}{word}"} for word in ("storm", "vote")]
    near = {"arg1": f"storm {far}of", "arg2": f"the {far}storm"}
    results = model.predict([*long, near, {"arg1": "a", "arg2": "of"}], embeddings=True, precision="fp32")
    assert results[0]["embedding"] == pytest.approx(results[1]["embedding"], abs=1e-5)
    assert results[0]["embedding"] != pytest.approx(results[2]["embedding"], abs=1e-3)
    assert "3 of 4 pairs have an argument longer than 12 tokens" in caplog.text


def test_settings_that_exclude_each_other(encoder):
    with pytest.raises(ValueError, match="reanchoring works through the VAE"):
        make_classifier(encoder, reanchoring=True)
    with pytest.raises(ValueError, match="reads every token"):
        make_classifier(encoder, vae="readout", interactive_attention=True)


@pytest.mark.slow
def test_saving_the_pipeline_and_remote_code(encoder, tmp_path):
    model, pair = make_classifier(encoder, **EVERYTHING), {"arg1": "the city", "arg2": "a storm"}
    model.save_pretrained(tmp_path)
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path).state_dict(), model.state_dict(), atol=0, rtol=0)
    relate = pipeline("discourse-relation", model=str(tmp_path))
    assert relate(pair) == relate([pair])[0] == next(relate(iter([pair]))) == up_to_rounding(model.predict(pair))
    with pytest.raises(ValueError, match="is empty"):
        relate({"arg1": " ", "arg2": "a"})
    script = f"""
import json, sys
sys.modules["discourse_hf"] = None
from transformers import AutoModel
print(json.dumps(AutoModel.from_pretrained({str(tmp_path)!r}, trust_remote_code=True).predict({pair!r})))
"""
    assert json.loads(python("-c", script, env={"HF_HUB_OFFLINE": "1"}).stdout) == relate(pair)
