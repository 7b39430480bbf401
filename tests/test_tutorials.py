"""The tutorials, run cell by cell with tiny models."""

import os
import random
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from discourse_hf.corpora.published.news_discourse import ROLES

from .corpora.made_up import write_folder
from .processes import ROOT

pytestmark = pytest.mark.slow

# Spares each `!discourse-hf` the start of a process, and makes a failure stop the notebook.
IN_THE_KERNEL = """
from discourse_hf.cli.main import app
get_ipython().system = lambda line: app(line.split()[1:], standalone_mode=False)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives all that the notebook printed."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))

    def run(name, setup="", **parameters):
        notebook = nbformat.read(ROOT / "examples/tutorials" / f"{name}.ipynb", 4)
        (settings,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
        settings.source += "".join(f"\n{key} = {value!r}" for key, value in parameters.items()) + setup
        NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
        return "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", []))

    return run


def test_from_a_codebook_to_corrected_shares(run, encoder, tmp_path, monkeypatch):
    generator, files = random.Random(0), {}
    for path in (f"test/{desk}/{number}" for desk in ("Business", "Crime") for number in range(25)):
        marks = generator.choices(list(ROLES), k=6)
        files[f"{path}.txt"] = "H A storm\n\n" + "".join(f"S{n} The city said {path} {n}.\n" for n in range(1, 7))
        files[f"{path}.ann"] = "".join(f"T{n}\t{mark} 0 2\tS{n}\n" for n, mark in enumerate(marks, 1))
    monkeypatch.setenv("DISCOURSE_HF_DATA", str(write_folder(tmp_path / "data/news_discourse", files).parent))
    printed = run(
        "archive_to_shares", IN_THE_KERNEL, ENCODER=str(encoder), FIRST_ROUND=40, SECOND_ROUND=8, TO_CHECK=120
    )
    first, second, check = (
        pd.read_csv(tmp_path / name) for name in ("labels/first.csv", "labels/second.csv", "check.csv")
    )
    assert [sample["checked_label"].count() for sample in (first, second, check)] == [40, 8, 120]
    assert all(words in printed for words in ("Shares were corrected", "entered the estimate without its predictions"))
    assert check.groupby("stratum")["stratum_articles"].first().tolist() == [25, 25]
    assert all((tmp_path / name).stat().st_size for name in ("shares.png", "shares.html", "check.html"))


def test_from_a_spreadsheet_to_the_hub(run, saved_tagger, hub):
    sample = str(ROOT / "examples/data/demo.jsonl")
    printed = run("labels_to_hub", START_FROM=str(saved_tagger), FOLDS=2, SAMPLE=sample, REPOSITORY="lab/roles")
    assert "mean of 2 folds" in printed
    assert hub.repos["lab/roles"].private
    card = hub.repos["lab/roles"].files["README.md"].decode()
    assert all(words in card for words in ("Cross-validated in 2 folds", "Opinions and forecasts"))
