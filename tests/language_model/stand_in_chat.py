"""An OpenAI-compatible chat server on loopback, whose failures a test chooses."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from discourse_hf.inference.language_model.prompts import TEST_WINDOW


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def document(self):
        return self.body["messages"][-1]["content"]

    @property
    def is_test(self):
        return self.document.startswith(TEST_WINDOW.text)

    @property
    def schema(self):
        return self.body["response_format"]["json_schema"]["schema"]

    @property
    def asked(self):
        """The sentences that the schema asks for, by their numbers."""
        shown = dict(re.findall(r'^(\d+)\. (".*")$', self.document, re.MULTILINE))
        return {number: json.loads(shown[number]) for number in self.schema["required"]}

    def labels(self):
        """Give each sentence the labels that it mentions. Where one is needed and it mentions none, give the last."""
        answer = {}
        for number, sentence in self.asked.items():
            value = self.schema["properties"][number]
            choices = value.get("items", value)["enum"]
            mentioned = [label for label in choices if label in sentence.lower()]
            answer[number] = mentioned if value["type"] == "array" else (mentioned or choices[-1:])[0]
        return answer


@dataclass
class Reply:
    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


# The connection is closed without a reply.
DROP = Reply(0)


def completion(content, finish_reason="stop"):
    """Return a successful reply with this text, or with this object as JSON."""
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return Reply(200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})


def failure(status, message="Something went wrong", headers=None, **details):
    return Reply(status, {"error": {"message": message, **details}}, headers or {})


class StandInChat(ThreadingHTTPServer):
    """A request gets the next of `first_replies`, else what `respond` returns for it, else a valid answer."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.requests, self.first_replies = [], []
        self.respond = lambda request: None
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Stay silent about clients that a test has killed or timed out."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        with self.server.lock:
            self.server.requests.append(request)
            reply = self.server.first_replies.pop(0) if self.server.first_replies else None
        reply = reply or self.server.respond(request) or completion(request.labels())
        if reply is DROP:
            return
        data = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(data), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
