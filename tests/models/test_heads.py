"""Heads and losses against brute force and hand-written formulas."""

import math
from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from discourse_hf import DiscourseTagger, DocumentCollator
from discourse_hf.models.heads import HEADS, crf_loss, log_marginals
from discourse_hf.models.losses import task_loss

from ..tiny import ROLE, SETTINGS, TOPICS, make_documents

CLUSTERS = {"clusters": [["event", "opinion"]]}
VARIANTS = [
    {"head": "crf"},
    {"head": "hierarchy", **CLUSTERS},
    {"head": "flat_hierarchy", **CLUSTERS},
    *({"loss": loss} for loss in ("dice", "squared_dice", "self_adjusting_dice")),
]


def tagger_with(encoder, task):
    torch.manual_seed(0)
    return DiscourseTagger.from_encoder(encoder, tasks=[task], **SETTINGS)


@given(st.lists(st.lists(st.sampled_from([0, 1, 2, -100]), max_size=4), min_size=1, max_size=3), st.integers(0, 99))
def test_the_crf_against_every_labelling(documents, seed):
    torch.manual_seed(seed)
    counts, labels = list(map(len, documents)), torch.tensor([x for row in documents for x in row], dtype=torch.long)
    emissions, transitions = torch.randn(len(labels), 3).double(), torch.randn(4, 4).double()
    marginals, surprise = [], 0
    for rows, given_labels in zip(emissions.split(counts), documents, strict=True):
        weights = {
            path: math.exp(
                sum(rows[at, label] for at, label in enumerate(path))
                + sum(transitions[step] for step in zip((3, *path), (*path, 3), strict=True))
            )
            for path in product(range(3), repeat=len(rows))
        }
        total = sum(weights.values())
        marginals += [
            sum(weight for path, weight in weights.items() if path[at] == label) / total
            for at in range(len(rows))
            for label in range(3)
        ]
        agreeing = [path for path in weights if all(b in (a, -100) for a, b in zip(path, given_labels, strict=True))]
        surprise -= math.log(sum(map(weights.get, agreeing)) / total)
    assert log_marginals(emissions, counts, transitions).exp().flatten().tolist() == pytest.approx(marginals)
    expected = surprise / max((labels >= 0).sum().item(), 1)
    assert crf_loss(emissions, labels, counts, transitions).item() == pytest.approx(expected, abs=1e-9)


def test_the_crf_keeps_its_digits_in_a_long_document():
    torch.manual_seed(0)
    emissions, transitions = 5 * torch.randn(2000, 3), torch.randn(4, 4)
    exact = log_marginals(emissions.double(), [2000], transitions.double()).exp()
    torch.testing.assert_close(log_marginals(emissions, [2000], transitions).exp().double(), exact, atol=1e-3, rtol=0)


def test_the_hierarchical_heads():
    torch.manual_seed(0)
    task, labels = {**ROLE, "type": "multiclass", **CLUSTERS}, torch.tensor([2, -100, 1])
    outputs = torch.randn(3, 5)  # event, context, opinion; the first cluster, and context's own
    two_level = -(outputs[0, 3:].log_softmax(0)[0] + outputs[0, [0, 2]].log_softmax(0)[1])
    two_level -= outputs[2, 3:].log_softmax(0)[1]
    torch.testing.assert_close(HEADS["hierarchy"](4, task).loss(outputs, labels, [3], task, 0), two_level / 2)

    flat, p = HEADS["flat_hierarchy"](4, task), outputs.sigmoid()
    wanted = torch.tensor([[0, 0, 1, 1, 0], [0, 1, 0, 0, 1]]).bool()
    expected = -p[[0, 2]].where(wanted, 1 - p[[0, 2]]).log().mean()
    torch.testing.assert_close(flat.loss(outputs, labels, [3], task, 0), expected)
    torch.testing.assert_close(flat.logits(outputs, [3]).exp(), p[:, :3] * p[:, [3, 4, 3]])


@pytest.mark.parametrize("kind", ["multiclass", "multilabel"])
@pytest.mark.parametrize("loss", ["dice", "squared_dice", "self_adjusting_dice"])
def test_dice_losses_by_their_formulas(loss, kind):
    torch.manual_seed(0)
    logits, gold = torch.randn(5, 3), [0, 0, 1, 0]
    cells = [[int(label == j) for j in range(3)] for label in gold]
    labels = torch.tensor([*gold, -100] if kind == "multiclass" else [*cells, [-100] * 3])
    probabilities, terms = (logits.softmax(-1) if kind == "multiclass" else logits.sigmoid())[:4].tolist(), []
    for ps, ys in zip(zip(*probabilities, strict=True), zip(*cells, strict=True), strict=True):
        ps = [p * (1 - p) for p in ps] if loss == "self_adjusting_dice" else ps
        size = sum(value ** (2 if loss == "squared_dice" else 1) for value in (*ps, *ys))
        terms.append(1 - (2 * sum(p * y for p, y in zip(ps, ys, strict=True)) + 1) / (size + 1))
    expected = (terms[0] / 9 + terms[1]) / (1 / 9 + 1)  # the classes occur 3, 1 and 0 times
    assert task_loss({"type": kind, "loss": loss}, logits, labels, 0).item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_each_variant_learns_saves_and_bears_missing_labels(encoder, tmp_path, variant):
    model, rows = tagger_with(encoder, ROLE | variant), make_documents(4)
    collate, optimizer = DocumentCollator(model.tokenizer, model.config), torch.optim.Adam(model.parameters(), 0.01)
    model.eval()
    losses = []
    for _ in range(8):
        optimizer.zero_grad()
        losses.append(model(**collate(rows)).loss)
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0]

    nothing = model(**collate([{"sentences": ["a", "of"], "labels": [None, None]}])).loss
    nothing.backward()
    assert nothing.item() == pytest.approx(0, abs=1e-6)
    assert all(weight.grad.isfinite().all() for weight in model.heads.parameters())

    model.save_pretrained(tmp_path)
    results = DiscourseTagger.from_pretrained(tmp_path).predict([*rows, {"sentences": []}], precision="fp32")
    assert results == model.predict([*rows, {"sentences": []}], precision="fp32")
    assert sum(results[0][0]["scores"].values()) == pytest.approx(1)


def test_a_frozen_head_passes_its_gradient_on(encoder):
    model = tagger_with(encoder, ROLE | {"frozen_head": True})
    model(**DocumentCollator(model.tokenizer, model.config)(make_documents(2))).loss.backward()
    assert model.heads[0].weight.grad is None
    assert model.context.lstm.weight_ih_l0.grad.any()


@pytest.mark.parametrize(
    ("task", "words"),
    [
        (TOPICS | {"head": "crf"}, "needs one label a sentence"),
        (ROLE | {"head": "crf", "loss": "dice"}, "only one of"),
        (ROLE | {"head": "hierarchy"}, "give both clusters"),
        (ROLE | {"head": "hierarchy", "clusters": ["event"]}, "a list of lists"),
        (ROLE | {"head": "hierarchy", "clusters": [["evnt"]]}, "Did you mean 'event'"),
        (ROLE | {"head": "hierarchy", "clusters": [["event"], ["event"]]}, "in two clusters"),
    ],
)
def test_heads_that_cannot_be(encoder, task, words):
    with pytest.raises(ValueError, match=words):
        tagger_with(encoder, task)
