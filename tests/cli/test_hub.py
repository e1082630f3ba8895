"""Ids on the Hugging Face hub, against mocks on loopback."""

import json
import os
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

TOKEN = "hf_notARealToken"
CONFIG = json.dumps({"model_type": "gpt2", "_name_or_path": "/private/folder"})
GPT2_PARAMETERS = 124_439_808


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        name = self.path.split("/")[2]
        status, headers = self.server.answers.get(name, (200, {}))
        self.send_response(status)
        for key, value in headers.items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(CONFIG.encode() if status == 200 else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start():
        server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
        server.asked, server.answers = [], {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def hub(serve, here, monkeypatch):
    server = serve()
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGINGFACE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_HOME", str(here / "home"))
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    return server


def run(*words):
    ran = subprocess.run([os.environ["FLOPCAST"], *words], capture_output=True, text=True)
    assert TOKEN not in ran.stdout + ran.stderr
    return ran


def parameters(model):
    return json.loads(run("inspect", model, "--json").stdout)["parameters"]


def test_the_catalogue_comes_first_then_the_cache_then_the_hub(hub, here):
    assert parameters("qwen/qwen3-8b") == 8_190_735_360
    cached = here / "home/hub/models--owner--cached"
    for path, text in (("refs/main", "abc"), ("snapshots/abc/config.json", CONFIG)):
        (cached / path).parent.mkdir(parents=True)
        (cached / path).write_text(text)
    assert parameters("owner/cached") == GPT2_PARAMETERS
    assert hub.asked == []
    assert parameters("owner/new") == GPT2_PARAMETERS
    assert hub.asked == [("/owner/new/resolve/main/config.json", f"Bearer {TOKEN}")]


def test_the_token_follows_a_redirect_only_within_the_hub(hub, serve):
    elsewhere = serve()
    hub.answers["renamed"] = 307, {"Location": "/owner/moved/config.json"}
    hub.answers["moved"] = 302, {"Location": f"{elsewhere.url}/files/1"}
    assert parameters("owner/renamed") == GPT2_PARAMETERS
    assert [token for _, token in hub.asked] == [f"Bearer {TOKEN}"] * 2
    assert elsewhere.asked == [("/files/1", None)]


@pytest.mark.parametrize(
    ("status", "code", "said"),
    [
        (401, "GatedRepo", "is gated"),
        (404, "RepoNotFound", "check the name"),
        (404, "EntryNotFound", "has no config.json"),
        (401, "", "refuses the token"),
        (503, "", "status 503"),
    ],
)
def test_a_refusal_says_why(hub, status, code, said):
    hub.answers["model"] = status, {"X-Error-Code": code}
    ran = run("inspect", "owner/model")
    assert ran.returncode == 2 and said in ran.stderr


def test_without_the_hub_it_says_so(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "unset HF_HUB_OFFLINE" in run("inspect", "owner/model").stderr
    assert hub.asked == []
    monkeypatch.delenv("HF_HUB_OFFLINE")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "cannot be reached" in run("inspect", "owner/model").stderr


def test_a_record_reruns_offline_and_holds_no_secret(hub, here, monkeypatch):
    assert run("inspect", "owner/model", "--record").returncode == 0
    stored = b"".join(file.read_bytes() for file in here.glob("flopcast.db*"))
    assert TOKEN.encode() not in stored and b"/private/folder" not in stored
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    ran = run("results", "rerun", "1")
    assert ran.returncode == 0, ran.stderr


def test_a_server_is_launched_by_the_id(hub):
    ran = run("inference", "Qwen/Qwen3-8B", "--gpu", "h100", "--gpus", "1")
    assert "vllm serve Qwen/Qwen3-8B" in ran.stdout
