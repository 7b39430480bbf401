import pytest
from huggingface_hub.inference._providers import CONVERSATIONAL_AUTO_ROUTER

from discourse_hf.inference.language_model import chat
from discourse_hf.inference.language_model.asking import Asker
from discourse_hf.inference.language_model.prompts import Prompt
from discourse_hf.inference.language_model.service import KEY_VARIABLE, Service
from discourse_hf.models.splitting import Article
from discourse_hf.results.codebook import Codebook

from .stand_in_chat import StandInChat

CODEBOOK = Codebook(labels=("claim", "evidence", "other"))


@pytest.fixture(autouse=True)
def router(monkeypatch):
    """A stand-in for the Hub's router, so that no mistake in a test can reach a real provider."""
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    monkeypatch.setattr(chat, "FIRST_PAUSE_SECONDS", 0.001)
    with StandInChat() as server:
        monkeypatch.setattr(CONVERSATIONAL_AUTO_ROUTER, "base_url", server.origin)
        yield server


@pytest.fixture
def server():
    with StandInChat() as server:
        yield server


@pytest.fixture
def open_asker(server, tmp_path):
    """Return a function that makes an `Asker` for the stand-in server. All of a test's askers share one store."""

    def make(*, url=server.url, model="some/model", api_key=None, codebook=CODEBOOK, concurrency=4):
        return Asker(Service.named(model, url, api_key), Prompt(codebook), tmp_path / "answers", concurrency)

    return make


@pytest.fixture
def ask(open_asker):
    """Return a function that labels documents, each given as a list of sentences, in one run."""

    def run(*documents, **options):
        with open_asker(**options) as asker:
            waiting = [asker.begin(Article.from_sentences(sentences)) for sentences in documents]
            return [wait() for wait in waiting]

    return run
