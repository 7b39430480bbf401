import json
import re

import pytest
from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from discourse_hf.hub.markdown import code_span, plain_text
from discourse_hf.hub.model_card import LOWEST_VERSIONS

from ..processes import ROOT, python
from ..training.helpers import write_recipe


def snippet_of(folder):
    (snippet,) = re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    return snippet.replace('"MODEL"', repr(str(folder)))


def run_snippet(folder):
    exec(snippet_of(folder).replace(", trust_remote_code=True", ""), {})


def without_the_package(folder):
    script = "import sys; sys.modules['discourse_hf'] = None\n" + snippet_of(folder)
    return python("-c", script, env={"HF_HUB_OFFLINE": "1"}).stdout


@pytest.mark.slow
def test_a_taggers_card(cli, encoder, tmp_path, capfd):
    recipe = write_recipe(encoder, tmp_path, num_train_epochs=1, do_predict=True)
    assert cli("train", recipe, "--tasks.role.meanings", "{Event: what happened}")[0] == 0
    card, metrics = (
        ModelCard.load(tmp_path / "run/model/README.md"),
        json.loads((tmp_path / "run/metrics.json").read_text()),
    )
    listed = {(r.dataset_type, r.dataset_split, r.metric_name): r.metric_value for r in card.data.eval_results}
    assert listed["role", "test", "macro F1"] == pytest.approx(metrics["test"]["role"]["macro_f1"], abs=1e-4)
    assert len(listed) == 6
    assert all(words in card.text for words in ("- `event`: what happened", "(multilabel, weight 0.5,", "## Limits"))
    assert f"transformers {LOWEST_VERSIONS['transformers']}." in card.text
    assert "\n\n| task | split |" in card.text
    assert str(tmp_path.parent) not in str(card)
    run_snippet(tmp_path / "run/model")
    assert "Repairs may take a year." in capfd.readouterr().out
    assert "Repairs may take a year." in without_the_package(tmp_path / "run/model")


@given(st.lists(st.sampled_from(["`", "``", "<h1>", "a", "_", "*", " ", "[b](c)", "\\", "&amp;", "|"]), min_size=1))
def test_a_label_stays_text_in_markdown(parts):
    label = " ".join(("".join(parts) + "x").split())
    for form, kind in ((code_span, "code_inline"), (plain_text, "text")):
        tokens = MarkdownIt().parseInline(form(label))[0].children
        assert [(token.type, token.content) for token in tokens] == [(kind, label)]


def test_cards_state_the_lowest_versions_that_the_package_allows():
    cards = [path.read_text(encoding="utf-8") for path in ROOT.glob("discourse_hf/pretrained/*/README.md")]
    for package, version in LOWEST_VERSIONS.items():
        assert re.search(rf"\s{package}>={version}[,\s]", (ROOT / "setup.cfg").read_text(encoding="utf-8"))
        assert [f"{package} {version}" in card for card in cards] == [True] * 6


@pytest.mark.slow
def test_a_relation_classifiers_card(cli, encoder, tmp_path, capfd):
    options = ["--encoder", encoder, "--output_dir", tmp_path, "--frozen_cache_gb", 0, "--num_train_epochs", 1]
    assert cli("train", ROOT / "examples/recipes/demo_relations.yaml", *options)[0] == 0
    run_snippet(tmp_path / "model")
    assert "contingency" in capfd.readouterr().out


@pytest.mark.slow
def test_an_edited_card_outlives_another_run(cli, encoder, tmp_path):
    recipe, card = write_recipe(encoder, tmp_path, num_train_epochs=1), tmp_path / "run/model/README.md"
    cli("train", recipe)
    card.write_bytes(card.read_bytes().replace(b"\n", b"\r\n"))
    cli("train", recipe, "--overwrite", "--seed", 5)
    assert "seed 5" in card.read_text()
    card.write_text(edited := card.read_text().replace("## Limits", "## Our limits"))
    status, _, errors = cli("train", recipe, "--overwrite", "--seed", 6)
    assert (status, card.read_text(), "has been edited" in errors) == (0, edited, True)
    assert "seed 6" in card.with_name("README.generated.md").read_text()
