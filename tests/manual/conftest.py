import shutil

import pytest

from discourse_hf.training.starts import ENGLISH_BASE, ENGLISH_SMALL

from ..processes import ROOT
from .pages import PageRunner


@pytest.fixture
def runner(cli, capfd, encoder, tmp_path, monkeypatch):
    """A runner in a folder that has the repository's examples, where every new model gets a tiny encoder."""
    runner = PageRunner(cli, capfd, dict.fromkeys((ENGLISH_SMALL, ENGLISH_BASE), encoder.as_posix()))
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for recipe in tmp_path.glob("examples/recipes/*.yaml"):
        recipe.write_text(runner.with_stand_ins(recipe.read_text(encoding="utf-8")), encoding="utf-8")
    monkeypatch.setattr("discourse_hf.training.starts.ENGLISH_SMALL", encoder.as_posix())
    for module in ("cache", "distil.soft_labels"):
        monkeypatch.setattr(f"discourse_hf.training.{module}.HF_HOME", tmp_path / "caches")
    monkeypatch.chdir(tmp_path)
    return runner


@pytest.fixture
def bundled_on_roberta(roberta, monkeypatch):
    """Let the bundled relation classifier and the parser find their encoder without a network."""
    monkeypatch.setenv("DISCOURSE_HF_ENCODER", roberta)
