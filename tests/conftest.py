import os
import tempfile
from pathlib import Path

import pytest

from .stand_in_hub import WRITE_TOKEN, StandInHub

# Before the libraries read them: tests keep out of the user's caches, and stay quick beside other work.
_SCRATCH = tempfile.TemporaryDirectory(prefix="discourse-hf-tests-")
os.environ["HF_DATASETS_CACHE"] = f"{_SCRATCH.name}/datasets"
os.environ["HF_MODULES_CACHE"] = f"{_SCRATCH.name}/modules"
os.environ["HF_METRICS_CACHE"] = f"{_SCRATCH.name}/metrics"
os.environ["HF_ASSETS_CACHE"] = f"{_SCRATCH.name}/assets"
os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
# Nothing that a test or its processes send can reach the real Hub, or carry the user's token.
_HUB = StandInHub()
os.environ |= {"HF_ENDPOINT": _HUB.url, "HF_TOKEN": WRITE_TOKEN, "HF_HUB_DISABLE_XET": "1", "HF_HUB_OFFLINE": "0"}
os.environ |= {"HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1"}
# Under another name, so that only the tests that ask for the real corpora get them, in pytest's workers too.
_REAL_DATA = os.environ.setdefault("DISCOURSE_HF_TEST_DATA", os.environ.pop("DISCOURSE_HF_DATA", ""))

from hypothesis import settings  # noqa: E402

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked as slow")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes several seconds, and runs only with --slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("is slow: add --slow to run it")


@pytest.fixture
def hub(monkeypatch):
    """The stand-in Hub, empty, with no pause between attempts."""
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    _HUB.reset()
    return _HUB


@pytest.fixture(scope="session")
def real_data():
    if not _REAL_DATA:
        pytest.skip("needs the real corpora: set DISCOURSE_HF_DATA")
    return Path(_REAL_DATA).resolve()


def _cached(name):
    """A real encoder's folder, so that no test goes to the network."""
    from huggingface_hub import hf_hub_download

    try:
        return str(Path(hf_hub_download(name, "model.safetensors", local_files_only=True)).parent)
    except OSError:
        pytest.skip(f"needs {name} in the Hugging Face cache")


@pytest.fixture(scope="session")
def roberta():
    return _cached("FacebookAI/roberta-base")


@pytest.fixture(scope="session")
def xlm_roberta():
    return _cached("FacebookAI/xlm-roberta-base")


@pytest.fixture
def without_amx(monkeypatch):
    """So that --fast means int8 on every machine."""
    monkeypatch.setattr("discourse_hf.inference.runtime.has_amx", lambda device: False)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    from .tiny import make_encoder

    return make_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def saved_tagger(encoder, tmp_path_factory):
    from .tiny import make_tagger

    folder = tmp_path_factory.mktemp("tagger")
    make_tagger(encoder).save_pretrained(folder)
    return folder


@pytest.fixture
def tagger(encoder):
    from .tiny import make_tagger

    return make_tagger(encoder).eval()


@pytest.fixture
def cli(capfd):
    """Runs a command in this process; gives its exit status, standard output and standard error."""
    from discourse_hf.cli.main import main

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as end:
            main([str(argument) for argument in arguments])
        return (end.value.code, *capfd.readouterr())

    return run
