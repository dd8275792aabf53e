"""A local server that answers as GitHub's REST documents say, and takes a webhook's posts at /hook."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, TypeVar
from urllib.parse import parse_qs, urlencode, urlparse

REPOSITORY, TOKEN = "us/kernels", "token"
PAGE = 2

AnyServer = TypeVar("AnyServer", bound=ThreadingHTTPServer)


@contextmanager
def serving(server: AnyServer) -> Iterator[AnyServer]:
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


class Hub(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.data: dict[str, list[Any]] = {"issues": []}
        self.posts: list[Any] = []
        # The status, message and headers with which to answer the next requests.
        self.refusals: list[tuple[int, str, dict[str, object]]] = []
        self.loses_replies = 0

    @property
    def variables(self) -> dict[str, str]:
        return {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": TOKEN, "NO_PROXY": "127.0.0.1"}

    def change(self, item: dict[str, Any], **fields: Any) -> None:
        if fields.get("state", item["state"]) != item["state"]:
            fields["closed_at"] = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}" if fields["state"] == "closed" else None
        item.update(fields)


class _Handler(BaseHTTPRequestHandler):
    server: Hub

    def log_message(self, format: str, *_: Any) -> None:
        pass

    def reply(self, status: int, body: object, **headers: object) -> None:
        self.send_response(status)
        for name, value in {"content-type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def answer(self) -> None:
        hub, url = self.server, urlparse(self.path)
        sent = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        if url.path == "/hook":
            hub.posts.append(sent)
            return self.reply(200, "ok")
        if self.headers["authorization"] != f"Bearer {TOKEN}":
            return self.reply(401, {"message": "Bad credentials"})
        if hub.refusals:
            status, message, headers = hub.refusals.pop(0)
            return self.reply(status, {"message": message}, **headers)
        path = url.path.removeprefix(f"/repos/{REPOSITORY}/")
        kind = next(name for name in ("comments", "issues", "pulls", "statuses", "jobs") if name in path)
        items = hub.data.setdefault(kind, [])
        if self.command == "GET":
            query = {name: values[0] for name, values in parse_qs(url.query).items()}
            items = [item for item in items if "labels" not in query or query["labels"] in item["labels"]]
            page = int(query.get("page", 1))
            link = f'<{hub.url}{url.path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
            shown = items[PAGE * (page - 1) : PAGE * page]
            more = {"link": link} if len(items) > PAGE * page else {}
            return self.reply(200, {"jobs": shown} if kind == "jobs" else shown, **more)
        if len(sent.get("body", "")) > 65536 or len(sent.get("title", "")) > 256:
            return self.reply(422, {"message": "Validation Failed"})
        if self.command == "PATCH":
            hub.change(items[int(re.findall(r"\d+$", path)[0]) - 1], **sent)
            return self.reply(200, {})
        number, bot = len(items) + 1, {"login": "github-actions[bot]"}
        items.append({"id": number, "number": number, "state": "open", "html_url": f"#{number}", "user": bot} | sent)
        if hub.loses_replies:
            hub.loses_replies -= 1
            return self.reply(502, {"message": "Server Error"})
        return self.reply(201, items[-1])

    do_GET = do_POST = do_PATCH = answer
