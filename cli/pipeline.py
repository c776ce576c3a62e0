"""What the commands that run flows share: their options, their server and their progress bars."""

import argparse
import shutil
from collections.abc import Generator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from ultracker.cli import options
from ultracker.model.errors import InputError

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


def add_store(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--store", metavar="DIR", help="default: $ULTRACKER_STORE, or else ./ultracker-store"
    )


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--effort", default="standard", help="smoke, standard (default) or full")
    options.add_set(parser)
    options.add_device(parser)
    add_store(parser)
    parser.add_argument(
        "--dask", metavar="ADDRESS", help="spread the work over this Dask scheduler's workers"
    )
    parser.add_argument(
        "--own-prefect",
        action="store_true",
        help="record the run where your own Prefect settings point, such as Prefect Cloud",
    )
    options.add_json(parser)


@contextmanager
def running_flows(store: str | None, *, own_prefect: bool = False) -> Generator[None]:
    """Import and call flows inside this."""
    from ultracker.deploy.connect import connected
    from ultracker.storage.layout import Store
    from ultracker.tasks.run import watched_by

    opened = Store.open(store)
    with (
        connected(opened, own_prefect=own_prefect, meanwhile=_load_flows),
        options.progress_display() as display,
        watched_by(_Terminal(display)),
    ):
        from httpx import HTTPError

        from ultracker.tasks.submit import Stopped

        try:
            yield
        except Stopped as stop:
            options.say(f"ultracker: {stop} The same command goes on from there.")
            raise KeyboardInterrupt from None
        except HTTPError as error:
            free = shutil.disk_usage(opened.root).free
            cause = f"the disk that holds {opened.root} is full" if free < 1e7 else repr(error)
            raise InputError(
                f"The Prefect server failed: {cause}. Run again: finished work is kept."
            ) from None


def _load_flows() -> None:
    """Also what a flow imports only once it runs, as there is time while the server starts."""
    for name in ("ultracker.flows.train", "ultracker.flows.rounds", "fastapi.encoders"):
        import_module(name)


class _Terminal:
    """A bar for each stage that runs; where stderr is no terminal, a line as each one starts."""

    def __init__(self, display: Progress) -> None:
        self._display = display
        self._label: str | None = None
        self._bar: TaskID | None = None

    def say(self, message: str) -> None:
        self._display.console.out(message, highlight=False)

    def progress(self, label: str, share: float) -> None:
        if label != self._label or self._bar is None:
            if self._bar is not None:
                self._display.remove_task(self._bar)
            self._label, self._bar = label, self._display.add_task(label, total=100)
            if self._display.disable and share < 1:
                self.say(f"{label}...")
        self._display.update(self._bar, completed=100 * share)
