"""A local server that answers as GitHub's REST documents say."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlparse

import pytest

PAGE = 2


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"content-type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def answer(self):
        hub, url = self.server, urlparse(self.path)
        sent = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        if url.path == "/hook":
            hub.posts.append(sent)
            return self.reply(200, "ok")
        if self.headers["authorization"] != "Bearer token":
            return self.reply(401, {"message": "Bad credentials"})
        if hub.refusals:
            status, message, headers = hub.refusals.pop(0)
            return self.reply(status, {"message": message}, **headers)
        path = url.path.removeprefix("/repos/us/kernels/")
        kind = next(name for name in ("comments", "issues", "pulls", "statuses", "jobs") if name in path)
        items = hub.data.setdefault(kind, [])
        if self.command == "GET":
            query = {name: values[0] for name, values in parse_qs(url.query).items()}
            items = [item for item in items if "labels" not in query or query["labels"] in item["labels"]]
            page = int(query.get("page", 1))
            link = f'<{hub.url}{url.path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
            shown = items[PAGE * (page - 1) : PAGE * page]
            return self.reply(
                200,
                {"jobs": shown} if kind == "jobs" else shown,
                **({"link": link} if len(items) > PAGE * page else {}),
            )
        if len(sent.get("body", "")) > 65536 or len(sent.get("title", "")) > 256:
            return self.reply(422, {"message": "Validation Failed"})
        if self.command == "PATCH":
            items[int(re.search(r"\d+$", path)[0]) - 1].update(sent)
            return self.reply(200, {})
        number = len(items) + 1
        items.append(
            {
                "id": number,
                "number": number,
                "state": "open",
                "html_url": f"#{number}",
                "user": {"login": "github-actions[bot]"},
            }
            | sent
        )
        if hub.loses_replies:
            hub.loses_replies -= 1
            return self.reply(502, {"message": "Server Error"})
        return self.reply(201, items[-1])

    do_GET = do_POST = do_PATCH = answer


@pytest.fixture
def hub(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.url, server.data, server.posts = f"http://127.0.0.1:{server.server_port}", {"issues": []}, []
    server.refusals, server.loses_replies = [], 0
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for name, value in {"GITHUB_API_URL": server.url, "GITHUB_TOKEN": "token", "NO_PROXY": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def waits(monkeypatch):
    """Sleeps pass at once, on a clock that counts them."""
    taken = []
    monkeypatch.setattr(time, "sleep", taken.append)
    monkeypatch.setattr(time, "monotonic", lambda real=time.monotonic: real() + sum(taken))
    return taken
