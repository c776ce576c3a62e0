"""What `track` tells its user, on standard error."""

import argparse
import json
import shlex
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ultracker.cli.options import progress_bar, say
from ultracker.jobs.follow import Source
from ultracker.jobs.outputs import Outputs
from ultracker.jobs.prompts import Prompts
from ultracker.media.moments import spell
from ultracker.runtime.inputs import Box

if TYPE_CHECKING:
    from ultracker.model.core.settings import Settings

_QUIET_SECONDS = 1  # a shorter run needs no bar, and is spared the wait for its library


class Progress(ExitStack):
    """A bar for each pass, and a word about the frames that a live source drops."""

    def __init__(self, args: argparse.Namespace, source: Source) -> None:
        super().__init__()
        self._name, self._live = source.name, source.live
        self._seen = self._dropped = 0
        # Rows on the terminal show progress by themselves, and a bar would overwrite them.
        self._shown = sys.stderr.isatty() and (args.out or not sys.stdout.isatty())
        self._due = time.monotonic() + _QUIET_SECONDS
        self._bars, self._label = self.enter_context(ExitStack()), ""
        self._bar: Callable[[int, int | None], None] = lambda done, total: None
        facts, end = source.facts, args.end
        last = end if end is None or isinstance(end, int) else int(end.total_seconds() * facts.fps)
        self._stop = min(filter(None, (facts.frames, last and last + 1)), default=None)
        if source.live:
            self.callback(self._count_dropped)

    def backwards(self, done: int, total: int) -> None:
        self._show("backward", done, total)

    def forwards(self, start: int, index: int) -> None:
        self._show("track", index + 1 - start, self._stop and self._stop - start)
        dropped, self._seen = index - start - self._seen, self._seen + 1
        if self._live and dropped and not self._dropped:
            say(f"The tracker is slower than {self._name}, so frames are being dropped.")
        self._dropped = dropped

    def _show(self, label: str, done: int, total: int | None) -> None:
        if self._shown and label != self._label and time.monotonic() > self._due:
            self._bars.close()
            self._bar, self._label = self._bars.enter_context(progress_bar(label)), label
        self._bar(done, total)

    def _count_dropped(self) -> None:
        self._bars.close()
        if self._dropped:
            say(f"{self._dropped} frames were dropped to keep up, and have no rows.")


def say_where_to_draw(address: str) -> None:
    port = urlsplit(address).port
    say(
        f"No box was given. Draw the targets at\n\n    {address}\n\n"
        f"From another machine, first forward the port: ssh -L {port}:127.0.0.1:{port} THIS_HOST"
    )


def say_what_was_drawn(boxes: Sequence[Box], labels: Sequence[str]) -> None:
    words = [word for box in boxes for word in ("--box", ",".join(f"{side:g}" for side in box))]
    words += [f"--label={label}" for label in labels if any(labels)]
    say(f"Drawn: {shlex.join(words)}")


def say_guesses(prompts: Prompts) -> None:
    if count := sum(row.lost and not row.gone for r in prompts.rows.values() for row in r.values()):
        say(
            f"Rows with lost=1 ({count} of them) are copied, but not tracked from."
            " Set lost to 0 in those that you have corrected."
        )


def say_numbers(format: str, numbers: Mapping[str, int]) -> None:
    changed = [f"{target} is {n}" for target, n in numbers.items() if target != str(n)]
    if changed:
        say(f"In the numbering of {format}, target {', '.join(changed)}.")


def say_written(outputs: Outputs) -> None:
    for path in outputs.published:
        frames = "frames {} to {}".format(*outputs.span or ())
        say(
            f"Wrote {frames} to {path}."
            if outputs.whole
            else f"Stopped early: {path} has {frames}."
        )


def say_how_to_go_on(args: argparse.Namespace, outputs: Outputs) -> None:
    if outputs.whole or outputs.span is None:
        return
    if outputs.rows:
        say(f"To go on:\n    {shlex.join(_resuming(args, str(outputs.rows)))}")
    elif args.format == "csv":
        say(f"Stopped at frame {outputs.span[1]}. To go on, give the rows so far as --boxes.")


def describe_settings(settings: Settings) -> str:
    """Each setting as `--set` takes it, with its meaning under it."""

    def entries(group: Settings, prefix: str) -> Iterator[str]:
        tree = group.tree()
        for name, field in type(group).model_fields.items():
            if isinstance(tree[name], dict):
                yield from entries(getattr(group, name), f"{prefix}{name}.")
            else:
                meaning = " ".join((field.description or "").split())
                lines = textwrap.wrap(meaning, 96, initial_indent="    ", subsequent_indent="    ")
                yield "\n".join([f"{prefix}{name}={_spelt(tree[name])}", *lines])

    return "\n".join(entries(settings, ""))


def _spelt(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _resuming(args: argparse.Namespace, rows: str) -> list[str]:
    """The command that takes the rows so far as given, and tracks the rest."""
    given = {
        "start": spell(args.start) if args.boxes and args.start is not None else None,
        "end": None if args.end is None else spell(args.end),
        "format": None if args.format == "csv" else args.format,
        **{name: getattr(args, name) for name in ("out", "render", "weights", "device")},
    }
    flags = ("backward", "allow_truncated", "force")
    return [
        *("ultracker", "track", args.source),
        *(f"--boxes={path}" for path in (rows, *(args.boxes or ()))),
        *(f"--{name}={value}" for name, value in given.items() if value is not None),
        *(f"--set={key}={_spelt(value)}" for key, value in args.set),
        *(f"--{name.replace('_', '-')}" for name in flags if getattr(args, name)),
    ]
