"""Which Prefect server a command uses: the store's, started if need be, and by default no other.

Prefect reads its settings when it is imported, so enter these contexts before importing it.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from ipaddress import ip_address
from urllib.parse import urlsplit

from ultracker.model.errors import InputError
from ultracker.storage.layout import Store, read_json

AUTH = "PREFECT_SERVER_API_AUTH_STRING"
CLIENT_AUTH = "PREFECT_API_AUTH_STRING"
START_SECONDS = 600

NO_CALLING_OUT = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


@contextmanager
def connected(
    store: Store, *, own_prefect: bool = False, meanwhile: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Uses the server of `ultracker serve` on this store, or else one that lasts for the block.

    `meanwhile` is work to do while that one starts.
    """
    os.environ.update(NO_CALLING_OUT)
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"  # the UI has the logs
    if own_prefect:
        yield
    elif url := served_at(store):
        configure(store, url)
        _wait_for(url, store)
        yield
    else:
        with server(store, listen("127.0.0.1", 0), brief=True, meanwhile=meanwhile):
            try:
                yield
            finally:
                _flush()


def served_at(store: Store) -> str | None:
    """The address of the `ultracker serve` that is running on this store, if there is one."""
    with store.lock():
        record = read_json(store.root / "prefect" / "serve.json")
        if not store.is_held("serve"):
            return None
    return str(record["url"])


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def server(
    store: Store,
    listener: socket.socket,
    *,
    brief: bool = False,
    meanwhile: Callable[[], None] = lambda: None,
) -> Iterator[None]:
    """Runs Prefect's server on `listener`. A `brief` one has no UI and schedules nothing."""
    url = url_of(listener)
    configure(store, url)
    command = [sys.executable, "-P", "-m", "ultracker.deploy.server", str(listener.fileno())]
    environment = os.environ | {"PREFECT_SERVER_UI_ENABLED": str(not brief)}
    lifeline, our_end = os.pipe()  # closes when we do, however we end
    stopping = threading.Event()

    def supervise() -> None:
        """A killed server is replaced. Its socket stays open, so that requests only wait."""
        with listener, (store.root / "prefect" / "server.log").open("ab") as log:
            status = -signal.SIGKILL
            while status == -signal.SIGKILL and not stopping.is_set():
                status = subprocess.call(
                    command + ["--brief"] * brief,
                    env=environment,
                    pass_fds=[listener.fileno()],
                    stdin=lifeline,
                    stdout=log,
                    stderr=log,
                    process_group=0,  # it must outlast Ctrl-C, to record the run's end
                )

    supervisor = threading.Thread(target=supervise, daemon=True)
    with store.lock("server-start") as starting:  # two at once would both migrate the database
        supervisor.start()
        try:
            meanwhile()
            _wait_for(url, store)
            starting.release()
            yield
        finally:
            stopping.set()
            os.close(our_end)
            supervisor.join()
            os.close(lifeline)


def configure(store: Store, url: str) -> None:
    """Points Prefect at `url`, and away from the user's own profile, account and database."""
    secret = os.environ.get(AUTH) or os.environ.get(CLIENT_AUTH)
    for name in list(os.environ):
        if name.startswith("PREFECT_") and not name.startswith("PREFECT_LOGGING_"):
            del os.environ[name]
    home = store.root / "prefect"
    database = os.environ.get("ULTRACKER_DATABASE_URL")
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ.update(
        NO_CALLING_OUT,
        no_proxy=",".join(filter(None, [direct, urlsplit(url).hostname])),
        PREFECT_API_URL=f"{url}/api",
        PREFECT_API_KEY="",
        PREFECT_HOME=str(home),
        PREFECT_PROFILES_PATH=str(home / "profiles.toml"),
        PREFECT_RESULTS_PERSIST_BY_DEFAULT="false",
        PREFECT_RESULTS_DEFAULT_SERIALIZER="json",
        PREFECT_RUNNER_POLL_FREQUENCY="1",
        PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=url,
        PREFECT_SERVER_DATABASE_CONNECTION_URL=database or f"sqlite+aiosqlite:///{home}/prefect.db",
        PREFECT_SERVER_DATABASE_TIMEOUT="60",
        PREFECT_SERVER_EPHEMERAL_ENABLED="false",
        PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false",
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "ui"),
    )
    if secret:
        os.environ.update({AUTH: secret, CLIENT_AUTH: secret})


def _wait_for(url: str, store: Store) -> None:
    """The socket is already listening, so one request waits out the server's start."""
    connection = HTTPConnection(urlsplit(url).netloc, timeout=START_SECONDS)
    try:
        connection.request("GET", "/api/health")
        connection.getresponse().read()
    except (OSError, HTTPException) as error:
        raise InputError(
            f"The Prefect server at {url} does not answer ({error})."
            f" See {store.root / 'prefect' / 'server.log'}."
        ) from None
    finally:
        connection.close()


def _flush() -> None:
    """Sends the last logs and task states while the server is still there."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
