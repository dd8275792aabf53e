"""A local package index that offers what another index had on a given day. The files still come from that one."""

import json
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from flopwatch.tritons.index import Wheel


class DatedIndex(ThreadingHTTPServer):
    def __init__(self, wheels: dict[str, list[Wheel]], now: datetime) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.wheels, self.now = wheels, now


class _Handler(BaseHTTPRequestHandler):
    server: DatedIndex

    def log_message(self, format: str, *_: Any) -> None:
        pass

    def do_GET(self) -> None:
        package = self.path.strip("/").removeprefix("simple/")
        files = [
            {"filename": w.url.rpartition("/")[2], "url": w.url, "hashes": {}, "upload-time": w.date.isoformat()}
            for w in self.server.wheels.get(package, [])
            if w.date and w.date <= self.server.now
        ]
        self.send_response(200 if files else 404)
        self.send_header("content-type", "application/vnd.pypi.simple.v1+json")
        self.end_headers()
        self.wfile.write(json.dumps({"meta": {"api-version": "1.1"}, "name": package, "files": files}).encode())
