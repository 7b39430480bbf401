"""Data flows one way through the package; docs/reference/architecture.md gives the rules."""

import ast
import importlib
import re
from functools import cache

import pytest

from .processes import ROOT, python

PACKAGE = ROOT / "discourse_hf"
MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
# Each may import only those after it.
LAYERS = ["cli", "training", "analysis", "inference", "reports", "evaluation", "hub", "corpora", "results", "reading"]
LAYERS += ["pretrained", "_runtime", "models"]


@cache
def imports(module):
    """Also those inside functions."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = ".".join([*(module.split(".")[: -node.level] if node.level else []), *filter(None, [node.module])])
            found |= {name if (name := f"{base}.{alias.name}") in MODULES else base for alias in node.names}
    return found


def inside(folder):
    return [module for module in MODULES if module.startswith(f"discourse_hf.{folder}.")]


def own_imports(folder):
    return {
        name.split(".", 1)[1]
        for module in inside(folder)
        for name in imports(module)
        if name.startswith("discourse_hf.")
    }


def libraries(folder):
    """Those that the folder imports, directly or through other modules."""
    reached, waiting = set(), inside(folder)
    while waiting:
        if (module := waiting.pop()) not in reached:
            reached.add(module)
            waiting += imports(module) if module in MODULES else ()
    return {name.split(".")[0] for name in reached}


def test_models_is_one_flat_folder_that_imports_only_itself():
    assert {module.count(".") for module in inside("models")} == {2}
    assert {name.split(".")[0] for name in own_imports("models")} == {"models"}
    assert "peft" not in libraries("models")


@pytest.mark.parametrize("folder", LAYERS)
def test_a_folder_imports_only_those_below_it(folder):
    assert {name.split(".")[0] for name in own_imports(folder)} <= set(LAYERS[LAYERS.index(folder) :])


def test_every_module_is_in_a_layer():
    assert {module.split(".")[1] for module in MODULES} == {*LAYERS, "__init__", "__main__"}


@pytest.mark.parametrize(
    ("folder", "heavy"),
    [
        ("reading", {"torch", "transformers", "datasets"}),
        ("corpora", {"torch", "transformers"}),
        ("results", {"torch", "transformers", "datasets"}),
        ("analysis", {"torch", "transformers"}),
    ],
)
def test_heavy_libraries_stay_out(folder, heavy):
    assert not libraries(folder) & heavy


@pytest.mark.slow
@pytest.mark.parametrize(
    "imports",
    [
        "import discourse_hf, sys; assert 'torch' not in sys.modules; import peft",
        "import transformers, discourse_hf",
        "from discourse_hf import DocumentCollator",
    ],
)
def test_transformers_knows_the_models_in_any_order_of_imports(imports):
    script = f"{imports}; import transformers as t; print(t.pipelines.get_supported_tasks(), list(t.CONFIG_MAPPING))"
    assert {"discourse-tagging", "discourse-tagger"} <= set(re.findall(r"[\w-]+", python("-c", script).stdout))


def test_every_import_that_the_docs_show():
    pages = "\n".join(path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")))
    shown = re.findall(r"^from (discourse_hf[\w.]*) import ([\w, ]+)", pages, re.MULTILINE)
    assert shown
    for module, names in shown:
        assert all(hasattr(importlib.import_module(module), name.strip()) for name in names.split(",")), module
