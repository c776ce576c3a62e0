"""Prefect's server, closed to other web pages. Runs as a child of `ultracker`, and dies with it.

python -m ultracker.deploy.server SOCKET_DESCRIPTOR [--brief]
"""

import os
import socket
import sys
import threading
import time
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ultracker.deploy.collector import collect_rarely
from ultracker.deploy.connect import is_loopback

SHUTDOWN_SECONDS = 10


def refusal(headers: Headers, *, any_host: bool) -> str | None:
    """Why a request may not reach the API, which can start programs; None if it may."""
    host = headers.get("host", "")
    try:
        # A page can point its own domain at 127.0.0.1, and is then of the same origin.
        if not any_host and not is_loopback(urlsplit(f"//{host}").hostname):
            return "This server answers only to localhost."
        # CORS hides answers from other pages, but lets their forms and WebSockets through.
        if "origin" in headers and urlsplit(headers["origin"]).netloc != host:
            return "This server does not answer pages from another origin."
    except ValueError:
        return "The Host or Origin header is malformed."
    return None


def guarded(app: ASGIApp, *, any_host: bool) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        handler = app
        if scope["type"] != "lifespan" and (
            why := refusal(Headers(scope=scope), any_host=any_host)
        ):
            handler = PlainTextResponse(why, 403) if scope["type"] == "http" else WebSocketClose()
        await handler(scope, receive, send)

    return guard


def main() -> None:
    collect_rarely()
    import uvicorn
    from prefect.server.api.server import create_app

    listener = socket.socket(fileno=int(sys.argv[1]))
    app = create_app(ephemeral="--brief" in sys.argv, final=True)
    any_host = not is_loopback(listener.getsockname()[0])
    config = uvicorn.Config(guarded(app, any_host=any_host), log_level="warning", lifespan="on")
    server = uvicorn.Server(config)

    def follow_parent() -> None:
        os.read(0, 1)  # returns when the parent closes the pipe, or dies
        server.should_exit = True
        time.sleep(SHUTDOWN_SECONDS)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    server.run([listener])


if __name__ == "__main__":
    main()
