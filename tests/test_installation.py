"""The package as users get it: from a wheel or a git address, away from the checkout."""

import json
import shutil
import subprocess
import zipfile

import pytest

from .processes import ROOT, python
from .training.helpers import write_recipe

pytestmark = pytest.mark.slow

ARTICLE = ROOT / "examples/data/article.txt"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "discourse_hf", folder / "discourse_hf", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE", "NOTICE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", folder := tmp_path_factory.mktemp("dist"), source)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def git_address(source):
    if not shutil.which("git"):
        pytest.skip("needs git")
    commit = "-c user.name=test -c user.email=test@example.org commit --no-gpg-sign -m all"
    for command in ("init", "config core.compression 0", "add -A", commit):
        subprocess.run(["git", *command.split()], cwd=source, check=True, capture_output=True)
    return f"git+{source.as_uri()}"


def install(requirement, folder):
    """Gives a function that runs the installed command. The dependencies are this environment's."""
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    python("-m", "pip", "install", *options, "--target", folder / "site", requirement)

    def run(*arguments, **env):
        return python(*arguments, cwd=folder, env={"PYTHONPATH": str(folder / "site"), **env}).stdout

    assert str(folder / "site") in run("-c", "import importlib.util as u; print(u.find_spec('discourse_hf').origin)")
    return lambda *arguments, **env: run(folder / "site/bin/discourse-hf", *arguments, **env)


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("installed"))


def test_the_wheel_holds_every_file_and_a_small_model(wheel):
    sizes = {info.filename: info.file_size for info in zipfile.ZipFile(wheel).infolist()}
    files = [path for path in (ROOT / "discourse_hf").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert {path.relative_to(ROOT).as_posix() for path in files} <= set(sizes)
    assert 1e6 < sum(size for name, size in sizes.items() if "pretrained/tagger/" in name) <= 20e6
    assert 1e6 < sum(size for name, size in sizes.items() if "pretrained/multilingual/" in name) <= 12e6
    assert 1e7 < sum(size for name, size in sizes.items() if "pretrained/small/" in name) <= 30e6
    assert 1e6 < sum(size for name, size in sizes.items() if "pretrained/relations/" in name) <= 9e6
    assert 1e6 < sum(size for name, size in sizes.items() if "pretrained/parser/" in name) <= 15e6


def test_a_package_from_a_git_address_trains_and_tags(git_address, encoder, tmp_path):
    run = install(git_address, tmp_path)
    run("train", write_recipe(encoder, tmp_path, num_train_epochs=1))
    assert len(run("tag", "role.jsonl", "--model", "run/model").splitlines()) == 24


def test_an_installed_wheel_tags_offline_with_the_small_model(installed, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    output = installed("tag", ARTICLE, "--model", "small", **offline)
    assert json.loads(output)["sentences"][6]["label"] == "historical_event"
    with pytest.raises(AssertionError, match=r"needs FacebookAI/roberta-base.*DISCOURSE_HF_ENCODER.*--model small"):
        installed("tag", ARTICLE, **offline)


def test_an_installed_wheel_tags_with_its_own_model(installed, roberta):
    output = installed("tag", ARTICLE, DISCOURSE_HF_ENCODER=roberta)
    assert json.loads(output)["sentences"][6]["label"] == "historical_event"
