"""`ultracker serve`: the server, its UI and a runner for the deployments, which end together."""

import os
import signal
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from ultracker.deploy import connect
from ultracker.deploy.films import Film, read_films
from ultracker.model.errors import InputError
from ultracker.storage.layout import Store

DEFAULT_URL = "http://127.0.0.1:4200"


def serve(store: Store, host: str, port: int, movies: Path, say: Callable[[str], None]) -> None:
    secret = os.environ.get(connect.AUTH, "")
    if not connect.is_loopback(host) and not all(secret.partition(":")):
        raise InputError(
            f"--host {host} lets other machines in, and whoever reaches the API can run programs"
            f" here. Set {connect.AUTH}=USER:PASSWORD first."
        )
    films = read_films(movies)  # a mistake should not wait for the server to start
    with ExitStack() as stack:
        with store.lock():
            if running := connect.Served.on(store):
                raise InputError(f"{store.root} is already being served, at {running.url}.")
            listener = connect.listen(host, port)
            url = connect.url_of(listener)
            stack.enter_context(connect.Served(url).announced(store))
        stack.enter_context(connect.server(store, listener))
        _run_deployments(store, url, movies, films, say)


def _run_deployments(
    store: Store, url: str, movies: Path, films: Mapping[str, Film], say: Callable[[str], None]
) -> None:
    import asyncio

    from prefect.runner import Runner

    from ultracker.deploy.deployments import deployments
    from ultracker.flows.runs import SERVED, clear_up

    clear_up(store)
    os.environ[SERVED] = "1"
    # One at a time, as each run uses every core. Unlike a deployment's concurrency limit, this
    # leaves no slot taken when it is killed.
    runner = Runner("ultracker", limit=1, pause_on_shutdown=False)
    for deployment in deployments(store.root, movies, films):
        runner.add_deployment(deployment)
    address = "" if url == DEFAULT_URL else f"PREFECT_API_URL={url}/api "
    # Ctrl-C, like SIGTERM, has the runner end its run while the server is there to record that.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, runner.handle_sigterm)
    say(f"Serving {store.root}, with movies from {movies}\nUI: {url}")
    say(f"Try: {address}prefect deployment run ul-train/godfather")
    with suppress(SystemExit):  # the runner's answer to a signal while it starts or stops
        asyncio.run(runner.start())
    raise KeyboardInterrupt  # nothing else ends it
