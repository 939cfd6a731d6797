import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from relprobe.data import download, fetch
from relprobe.data.download import PINS, Pin
from relprobe.errors import RelprobeError

CONTENT = b"1 a fine film\n" * 500
NAMES = ["toy/pinned", "toy/unpinned"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server, and the only address that `fetch` knows."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.body, server.requests = 200, CONTENT, 0
        server.url = f"http://127.0.0.1:{server.server_port}/file"
        checksums = [hashlib.sha256(CONTENT).hexdigest(), None]
        pins = {name: Pin(server.url, sha) for name, sha in zip(NAMES, checksums, strict=True)}
        monkeypatch.setattr(download, "PINS", pins)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("RELPROBE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("RELPROBE_DATA", str(tmp_path / "own"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", NAMES)
def test_a_file_is_downloaded_once_and_again_if_damaged(server, tmp_path, name):
    path = fetch(name)
    assert path == fetch(name) == tmp_path / "cache" / "data" / name
    assert (path.read_bytes(), server.requests) == (CONTENT, 1)
    path.write_bytes(CONTENT[:14])
    assert (fetch(name).read_bytes(), server.requests) == (CONTENT, 2)


@pytest.mark.parametrize(
    ("name", "status", "body"),
    [
        (NAMES[0], 404, CONTENT),
        (NAMES[0], 200, CONTENT[:100]),
        (NAMES[1], 200, CONTENT[:100]),
        (NAMES[0], 200, CONTENT.upper()),
    ],
    ids=["dead link", "cut", "cut without a checksum", "changed"],
)
def test_a_failure_names_address_and_folder_and_leaves_nothing(
    server, tmp_path, name, status, body
):
    server.status, server.body = status, body
    folder = tmp_path / "cache" / "data" / "toy"
    with pytest.raises(RelprobeError) as caught:
        fetch(name)
    assert server.url in str(caught.value) and str(folder) in str(caught.value)
    assert not list(folder.iterdir())
    (folder / Path(name).name).write_bytes(CONTENT)
    assert (fetch(name).read_bytes(), server.requests) == (CONTENT, 1)


def test_the_users_own_copy_is_used_as_it_is(server, tmp_path):
    own = tmp_path / "own" / NAMES[0]
    own.parent.mkdir(parents=True)
    own.write_text("edited")
    assert (fetch(NAMES[0]), server.requests) == (own, 0)


def test_an_unknown_name(server):
    with pytest.raises(RelprobeError, match="not a pinned file"):
        fetch("toy/other")


@pytest.mark.parametrize("name", [name for name, pin in PINS.items() if pin.sha256])
def test_checksums_are_those_of_the_real_files(name):
    if not os.environ.get("RELPROBE_DATA"):
        pytest.skip("needs RELPROBE_DATA")
    content = (Path(os.environ["RELPROBE_DATA"]) / name).read_bytes()
    assert hashlib.sha256(content).hexdigest() == PINS[name].sha256
