"""Downloads, from a server on loopback that drops its connections."""

import hashlib
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from discourse_hf.corpora.base.download import Download, locate
from discourse_hf.reading.errors import CorpusError

DATA = random.Random(0).randbytes(3000)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.continues else 0
        server.requests.append((start, self.headers.get("Authorization")))
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(DATA) - start)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(DATA) - 1}/{len(DATA)}")
        self.end_headers()
        self.wfile.write(DATA[start:][: server.portions.pop(0) if server.portions else None])


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 100)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.portions, server.continues = [], [], True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def fetched(server, tmp_path, digest=None):
    download = Download(
        "a.zip", f"http://127.0.0.1:{server.server_port}/a.zip", digest or hashlib.sha256(DATA).hexdigest()
    )
    return (locate(tmp_path.name, (download,), None) / "a.zip").read_bytes()


@pytest.mark.parametrize(("continues", "starts"), [(True, [0, 1000, 1500]), (False, [0, 0, 0])])
def test_a_dropped_connection_is_tried_again_without_the_hubs_token(server, tmp_path, continues, starts):
    server.portions, server.continues = [1000, 500], continues
    assert fetched(server, tmp_path) == fetched(server, tmp_path) == DATA
    assert server.requests == [(start, None) for start in starts]


def test_the_next_run_continues_what_one_gave_up(server, tmp_path):
    server.portions = [1000, *[0] * 20]
    with pytest.raises(CorpusError, match="Try again to continue"):
        fetched(server, tmp_path)
    server.portions.clear()
    assert (fetched(server, tmp_path), server.requests[-1][0]) == (DATA, 1000)


def test_a_wrong_checksum_is_refused_and_not_kept(server, tmp_path):
    with pytest.raises(CorpusError, match=r"has the checksum .*DISCOURSE_HF_DATA/\w+/a\.zip"):
        fetched(server, tmp_path, "0" * 64)
    assert (fetched(server, tmp_path), server.requests[-1][0]) == (DATA, 0)
