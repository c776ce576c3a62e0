"""Options and output that several commands share."""

import argparse
import json
import sys
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ultracker.flows import assignments
from ultracker.model.errors import InputError

if TYPE_CHECKING:
    from rich.progress import Progress


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", metavar="D", help="cpu, cuda or cuda:N (default: CUDA when present)"
    )


def add_set(parser: argparse.ArgumentParser) -> None:
    """Adds `--set KEY=VALUE`. `dict(args.set)` is then ready for `Settings.override`."""
    parser.add_argument(
        "--set",
        type=assignment,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change one setting; may be repeated",
    )


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace outputs that already exist")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object on stdout")


def assignment(text: str) -> tuple[str, Any]:
    try:
        return assignments.assignment(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def print_json(summary: Mapping[str, Any]) -> None:
    print(json.dumps(summary, allow_nan=False))


def say(message: str) -> None:
    """Tells the user something on stderr, which keeps stdout for results."""
    print(message, file=sys.stderr, flush=True)


def progress_display() -> Progress:
    """Bars on stderr, shown only on a terminal. Labels are never read as markup."""
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
        redirect_stdout=False,
    )


@contextmanager
def progress_bar(label: str) -> Generator[Callable[[int, int | None], None]]:
    """One bar. Yields `progress(done, total)`, where the total may be unknown."""
    with progress_display() as display:
        bar = display.add_task(label, total=None)
        yield lambda done, total: display.update(bar, completed=done, total=total)
