"""The card of each bundled model has the model's name, and a snippet that runs as it is."""

import pytest
from huggingface_hub import ModelCard

from ..processes import ROOT

# Each card's name for its model, the fixture that gives its encoder, and a word that its snippet prints.
CARDS = {
    "tagger": ("default", "roberta", "main_event"),
    "small": ("small", None, "main_event"),
    "multilingual": ("multilingual", "xlm_roberta", "main_event"),
    "general": ("general", None, "main_event"),
    "relations": ("relations", "roberta", "contingency"),
    "parser": ("parser", "roberta", "because"),
}


@pytest.mark.parametrize("card", sorted(path.stem for path in ROOT.glob("model_cards/*.md")))
def test_the_snippet_runs(card, runner, request, monkeypatch):
    name, encoder, word = CARDS[card]
    page = f"discourse_hf/pretrained/{card}/README.md"
    assert ModelCard.load(ROOT / page).data.model_name == name
    if encoder:
        monkeypatch.setenv("DISCOURSE_HF_ENCODER", request.getfixturevalue(encoder))
    assert word in runner.run(page)
