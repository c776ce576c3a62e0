"""Prefect's server, closed to other accounts and web pages. It dies with its parent, `ultracker`.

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

from ultracker.deploy.accounts import is_owner
from ultracker.deploy.collector import collect_rarely, loading_for_good
from ultracker.deploy.connect import AUTH, is_loopback

SHUTDOWN_SECONDS = 10
NOT_THE_OWNER = (
    "This server answers only to the account that started it. To let others in, or on a system"
    f" that does not say whose a connection is, start it with {AUTH}=USER:PASSWORD."
)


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


def guarded(app: ASGIApp, *, any_host: bool, any_account: bool) -> ASGIApp:
    def why_not(scope: Scope) -> str | None:
        if not any_account and not (scope["client"] and is_owner(scope["client"], scope["server"])):
            return NOT_THE_OWNER
        return refusal(Headers(scope=scope), any_host=any_host)

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        handler = app
        if scope["type"] != "lifespan" and (why := why_not(scope)):
            handler = PlainTextResponse(why, 403) if scope["type"] == "http" else WebSocketClose()
        await handler(scope, receive, send)

    return guard


def list_newest_artifacts_first() -> None:
    """The UI lists a run's artifacts by falling id. Prefect draws those at random, so we give them
    its ids that rise with time, and the summary, which a run writes last, comes first.
    """
    from prefect.server.schemas.core import Artifact
    from prefect.server.utilities.schemas.bases import TimeSeriesBaseModel

    Artifact.model_fields["id"] = TimeSeriesBaseModel.model_fields["id"]
    Artifact.model_rebuild(force=True)


def main() -> None:
    collect_rarely()
    os.chdir(os.environ["PREFECT_HOME"])  # where the database is
    with loading_for_good():
        import uvicorn
        from prefect.server.api.server import create_app

    list_newest_artifacts_first()
    listener = socket.socket(fileno=int(sys.argv[1]))
    app = create_app(ephemeral="--brief" in sys.argv, final=True)
    any_host = not is_loopback(listener.getsockname()[0])
    config = uvicorn.Config(
        guarded(app, any_host=any_host, any_account=AUTH in os.environ),
        log_level="warning",
        lifespan="on",
        proxy_headers=False,  # or X-Forwarded-For could name another account's socket
    )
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
