"""Text goes only to the service that the user names, and each key only to its own."""

import os
import traceback

import pytest

from discourse_hf.inference.language_model.service import KEY_VARIABLE
from discourse_hf.models.errors import UserError

from .stand_in_chat import Reply, StandInChat, failure

KEY = "sk-the-servers-own-key"
DOCUMENT = ["A claim.", "Some evidence."]


@pytest.mark.parametrize("variable", [None, "", "  "])
def test_a_named_server_gets_no_hub_token(ask, server, router, monkeypatch, variable):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-service")
    if variable is not None:
        monkeypatch.setenv(KEY_VARIABLE, variable)
    assert ask(DOCUMENT) == [["claim", "evidence"]]
    (request,) = server.requests
    assert "authorization" not in request.headers
    assert os.environ["HF_TOKEN"] not in repr(request)
    assert not router.requests


def test_each_service_gets_its_own_key_only(ask, server, router, monkeypatch, tmp_path):
    monkeypatch.setenv(KEY_VARIABLE, f"{KEY}\n")
    ask(DOCUMENT)
    assert ask(DOCUMENT, url=None, model="some/model:provider") == [["claim", "evidence"]]
    (own,), (routed,) = server.requests, router.requests
    assert own.headers["authorization"] == f"Bearer {KEY}"
    assert routed.headers["authorization"] == f"Bearer {os.environ['HF_TOKEN']}"
    assert (routed.path, routed.body["model"]) == ("/v1/chat/completions", "some/model:provider")
    assert routed.body["response_format"] == own.body["response_format"]
    stored = "".join(path.read_text() for path in tmp_path.rglob("*.jsonl"))
    assert "evidence" in stored
    assert not any(secret in stored for secret in (KEY, os.environ["HF_TOKEN"], "Some evidence"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "{url}", "url": None}, "takes the name of a model"),
        ({"url": "{address}"}, "begins with http://"),
        ({"url": ""}, "begins with http://"),
        ({"url": "http://127.0.0.1:port"}, "begins with http://"),
        ({"url": f"http://me:{KEY}@{{address}}"}, "cannot hold a password"),
        ({"url": f"{{url}}?key={KEY}"}, "cannot hold a password"),
        ({"url": None, "api_key": KEY}, "api_key is for the server at url"),
        ({"api_key": "{token}"}, "is your Hub token"),
        ({"api_key": f"{KEY}\nmore"}, "holds a space"),
    ],
)
def test_what_would_go_astray_is_refused_before_any_request(ask, server, router, options, message):
    values = {"url": server.url, "address": server.url.removeprefix("http://"), "token": os.environ["HF_TOKEN"]}
    with pytest.raises(UserError, match=message) as refusal:
        ask(DOCUMENT, **{name: value and value.format(**values) for name, value in options.items()})
    assert KEY not in str(refusal.value)
    assert not server.requests + router.requests


@pytest.mark.parametrize("form", ["{origin}", "{origin}/v1/", "{origin}/v1/chat/completions/", "{upper}/v1"])
def test_the_usual_forms_of_an_address_reach_the_server(ask, server, form):
    ask(DOCUMENT, url=form.format(origin=server.origin, upper=server.origin.upper()))
    assert [request.path for request in server.requests] == ["/v1/chat/completions"]


def test_the_hub_needs_a_token(ask, router, monkeypatch):
    monkeypatch.setattr("discourse_hf.inference.language_model.service.get_token", lambda: None)
    with pytest.raises(UserError, match="hf auth login"):
        ask(DOCUMENT, url=None)
    assert not router.requests


def test_offline_mode_blocks_the_hub_and_not_a_named_server(ask, router, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert ask(DOCUMENT) == [["claim", "evidence"]]
    with pytest.raises(UserError, match="HF_HUB_OFFLINE"):
        ask(["Another claim."], url=None)
    assert not router.requests


def test_a_redirect_is_not_followed(ask, server):
    with StandInChat() as elsewhere:
        server.respond = lambda request: Reply(307, headers={"Location": f"{elsewhere.url}/chat/completions"})
        with pytest.raises(UserError, match="was redirected"):
            ask(DOCUMENT)
        assert not elsewhere.requests


def test_a_local_server_is_not_reached_through_a_proxy(ask, monkeypatch):
    with StandInChat() as proxy:
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.origin)
        assert ask(DOCUMENT) == [["claim", "evidence"]]
        assert not proxy.requests


@pytest.mark.parametrize("status", [400, 401, 402, 403, 404, 500])
def test_a_key_that_the_server_quotes_is_not_printed(ask, server, status):
    server.respond = lambda request: failure(status, f"\x1b[2J{request.headers['authorization']} is wrong")
    with pytest.raises(UserError) as stop:
        ask(DOCUMENT, api_key=KEY)
    printed = "".join(traceback.format_exception(stop.value))
    assert f"HTTP {status}" in printed
    assert KEY not in printed
    assert "\x1b" not in printed
