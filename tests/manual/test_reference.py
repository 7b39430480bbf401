"""The generated reference is up to date, and the code names only pages that exist."""

import re
import runpy

import pytest

from discourse_hf import DiscourseParser, DiscourseTagger, RelationClassifier
from discourse_hf.training.recipe import training_keys

from ..processes import ROOT


@pytest.fixture(scope="module")
def pages():
    return runpy.run_path(str(ROOT / "docs/write_reference.py"))["pages"]()


def test_the_generated_pages_are_up_to_date(pages):
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, f"{stale} differ from the code. Run: python docs/write_reference.py"


def test_every_model_setting_is_described(pages):
    described = set(re.findall(r"^\| `(\w+)` \| \w", pages[ROOT / "docs/reference/recipes.md"], re.MULTILINE))
    for model in (DiscourseTagger, RelationClassifier, DiscourseParser):
        assert set(model.config_class.settings()) <= described
    assert {"heads_only", "learning_rate"} <= described & set(training_keys())


def test_the_code_names_only_pages_that_exist():
    patterns = ("discourse_hf/**/*.py", "discourse_hf/**/*.jinja", "benchmarks/*.py", "examples/*/*.*")
    sources = [path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file()]
    named = {page for path in sources for page in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text(encoding="utf-8"))}
    assert named
    assert [page for page in named if not (ROOT / page).is_file()] == []
