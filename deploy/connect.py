"""Which Prefect server a command uses: the store's, started if need be, and by default no other.

Prefect reads its settings when it is imported, so enter these contexts before importing it.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from ipaddress import ip_address
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from ultracker.deploy import history
from ultracker.model.errors import InputError
from ultracker.storage.layout import HISTORY, Store, read_json

AUTH = "PREFECT_SERVER_API_AUTH_STRING"
CLIENT_AUTH = "PREFECT_API_AUTH_STRING"
DATABASE = "ULTRACKER_DATABASE_URL"
SERVE_RECORD = "locks/serve.json"
# The server works in the history's folder: in a URL, a path's ?, % or ${ would be read as syntax.
SQLITE_URL = "sqlite+aiosqlite:///prefect.db"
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
) -> Generator[None]:
    """Uses the server of `ultracker serve` on this store, or else one that lasts for the block.

    `meanwhile` is work to do while that one starts.
    """
    os.environ.update(NO_CALLING_OUT)
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"  # the UI has the logs
    if own_prefect:
        yield
    elif (served := Served.on(store)) and served.admits_us():
        home = next(history.own_folders(store))
        configure(home, served.url)
        _wait_for(served.url, home)
        yield
    else:
        with server(store, listen("127.0.0.1", 0), brief=True, meanwhile=meanwhile):
            try:
                yield
            finally:
                _flush()


@dataclass(frozen=True)
class Served:
    """An `ultracker serve`, as it describes itself to the store's other users."""

    url: str
    machine: str = field(default_factory=history.this_machine)
    account: int = field(default_factory=os.geteuid)
    has_password: bool = field(default_factory=lambda: bool(os.environ.get(AUTH)))

    @classmethod
    def on(cls, store: Store) -> Self | None:
        """The one that is running on this store, if there is one."""
        with store.lock():
            if not store.is_held("serve"):
                return None
            if record := read_json(store.root / SERVE_RECORD):
                return cls(**record)
        raise InputError(f"An older ultracker is serving {store.root}. Stop it first.")

    @contextmanager
    def announced(self, store: Store) -> Generator[None]:
        with store.lock("serve"):
            store.write_json(store.root / SERVE_RECORD, asdict(self))
            yield

    def admits_us(self) -> bool:
        """Another machine's loopback address would lead to some other program on this one."""
        if is_loopback(urlsplit(self.url).hostname) and self.machine != history.this_machine():
            return False
        return self.has_password or self.account == os.geteuid()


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
) -> Generator[None]:
    """Runs Prefect's server on `listener`. A `brief` one has no UI and schedules nothing."""
    url = url_of(listener)
    with history.leased(store) as kept:
        if kept.folder.name != HISTORY and not os.environ.get(DATABASE):
            print(
                f"{store.root / HISTORY} is open on another machine, or is another account's,"
                f" so the history goes to {kept.folder}. All else in the store is shared.",
                file=sys.stderr,
            )
        configure(kept.folder, url)
        with (
            store.lock("server-start") as starting,  # two at once would both migrate the database
            _supervised(listener, kept, brief=brief),
        ):
            meanwhile()
            _wait_for(url, kept.folder)
            starting.release()
            yield


@contextmanager
def _supervised(listener: socket.socket, kept: history.History, *, brief: bool) -> Generator[None]:
    """Starts the server's process, and stops it at the block's end."""
    command = [sys.executable, "-P", "-m", "ultracker.deploy.server", str(listener.fileno())]
    environment = os.environ | {
        "PREFECT_SERVER_UI_ENABLED": str(not brief),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": os.environ.get(DATABASE) or SQLITE_URL,
    }
    lifeline, our_end = os.pipe()  # closes when we do, however we end
    stopping = threading.Event()

    def supervise() -> None:
        """A killed server is replaced. Its socket stays open, so that requests only wait."""
        with listener, (kept.folder / "server.log").open("ab") as log:
            status = -signal.SIGKILL
            while status == -signal.SIGKILL and not stopping.is_set():
                status = subprocess.call(
                    command + ["--brief"] * brief,
                    env=environment,
                    pass_fds=[listener.fileno(), kept.lease],
                    umask=0o077,
                    stdin=lifeline,
                    stdout=log,
                    stderr=log,
                    process_group=0,  # it must outlast Ctrl-C, to record the run's end
                )

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        os.close(our_end)
        supervisor.join()
        os.close(lifeline)


def configure(home: Path, url: str) -> None:
    """Points Prefect at `url`, and away from the user's own profile, account and database."""
    password, clients_password = os.environ.get(AUTH), os.environ.get(CLIENT_AUTH)
    for name in list(os.environ):
        if name.startswith("PREFECT_") and not name.startswith("PREFECT_LOGGING_"):
            del os.environ[name]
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
        PREFECT_SERVER_DATABASE_TIMEOUT="60",
        PREFECT_SERVER_EPHEMERAL_ENABLED="false",
        PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false",
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "ui"),
    )
    if password:
        os.environ.update({AUTH: password, CLIENT_AUTH: password})
    elif clients_password:  # perhaps a team's, so it opens no server of ours
        os.environ[CLIENT_AUTH] = clients_password


def _wait_for(url: str, home: Path) -> None:
    """The socket is already listening, so one request waits out the server's start."""
    connection = HTTPConnection(urlsplit(url).netloc, timeout=START_SECONDS)
    try:
        connection.request("GET", "/api/health")
        response = connection.getresponse()
        answer = response.read().decode(errors="replace")
    except (OSError, HTTPException) as error:
        raise InputError(
            f"The Prefect server at {url} does not answer ({error}). See {home / 'server.log'}."
        ) from None
    finally:
        connection.close()
    if response.status == HTTPStatus.FORBIDDEN:
        raise InputError(f"The Prefect server at {url} refuses us. {answer}")


def _flush() -> None:
    """Sends the last logs and task states while the server is still there."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
