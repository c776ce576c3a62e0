"""A page on which to draw the first boxes, for as long as it takes to draw them.

It listens on loopback alone. Other accounts and other sites can reach loopback too, so every
request must also know the secret in the page's address.
"""

import json
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ultracker.jobs.cells import tidy
from ultracker.media.jpeg import to_jpeg
from ultracker.model.errors import InputError
from ultracker.runtime.inputs import Box, as_box

_MAX_ANSWER_BYTES = 1 << 20
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
}
_FILES = {
    "": ("drawing.html", "text/html"),
    "drawing.css": ("drawing.css", "text/css"),
    "drawing.js": ("drawing.js", "text/javascript"),
}


class Drawn(NamedTuple):
    """What was drawn. A box with no label has an empty one."""

    boxes: list[Box]
    labels: list[str]


def ask_for_boxes(image: np.ndarray, announce: Callable[[str], None], *, port: int = 0) -> Drawn:
    """Serve the page for an RGB `image`, `announce` its address, and wait for the boxes.

    With `port` 0, any free one is used.
    """
    try:
        server = _Server(image, port)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot serve the page on port {port}: {error}.") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            announce(f"http://127.0.0.1:{server.server_port}{server.root}")
            return server.answer.result()
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    def __init__(self, image: np.ndarray, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.root, self.image = f"/{secrets.token_urlsafe(16)}/", image
        self.answer: Future[Drawn] = Future()
        self.pages = {"frame.jpg": (to_jpeg(image, 95), "image/jpeg")} | {
            name: (Path(__file__).with_name(file).read_bytes(), kind)
            for name, (file, kind) in _FILES.items()
        }


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30

    def do_GET(self) -> None:
        if page := self.server.pages.get(self._name()):
            self._reply(HTTPStatus.OK, *page)
        else:
            self._reply(HTTPStatus.NOT_FOUND, b"Open the whole address that the command printed.")

    def do_POST(self) -> None:
        if self._name() != "boxes":
            return self._reply(HTTPStatus.NOT_FOUND)
        try:
            drawn = self._read_boxes()
        except InputError as error:
            return self._reply(HTTPStatus.BAD_REQUEST, str(error).encode())
        self._reply(HTTPStatus.OK)
        with suppress(InvalidStateError):  # a second click
            self.server.answer.set_result(drawn)

    def log_message(self, format: str, *args: object) -> None:
        """Nothing: a line would show the secret again."""

    def _name(self) -> str:
        """What is asked for; a name that nothing has, unless the secret is right."""
        root, path = self.server.root, self.path.partition("?")[0]
        known = secrets.compare_digest(path[: len(root)].encode(), root.encode())
        return path[len(root) :] if known else "/"

    def _read_boxes(self) -> Drawn:
        try:
            length = min(max(int(self.headers["Content-Length"]), 0), _MAX_ANSWER_BYTES)
            targets = [(t["box"], tidy(t["label"])) for t in json.loads(self.rfile.read(length))]
            boxes, labels = zip(*targets, strict=True)
        except KeyError, TypeError, ValueError:
            raise InputError("Draw at least one box.") from None
        return Drawn([as_box(box, self.server.image) for box in boxes], list(labels))

    def _reply(self, status: HTTPStatus, body: bytes = b"", kind: str = "text/plain") -> None:
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": kind, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
