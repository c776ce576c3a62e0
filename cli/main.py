"""Learn a visual tracker from one movie with no labels, then track anything with it."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from ultracker.deploy.collector import collect_rarely
from ultracker.model.errors import InputError

# Each is a module of this package: its docstring is its help, beside `configure` and `run`.
COMMANDS: tuple[str, ...] = (
    "demo",
    "train",
    "track",
    "evaluate",
    "score",
    "export",
    "ablate",
    "serve",
    "status",
    "clean",
)


class _ShowVersion(argparse.Action):
    """Unlike argparse's own, looks the version up only when asked: that takes a while."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(parser.prog, version("ultracker"))
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ultracker", description=__doc__)
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"ultracker.cli.{name}")
        text = module.__doc__ or ""
        command = commands.add_parser(
            name, help=text.partition("\n")[0], description=text, allow_abbrev=False
        )
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    collect_rarely()
    callers_handler = signal.signal(signal.SIGTERM, _interrupt)
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        print(f"ultracker: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        signal.signal(signal.SIGTERM, callers_handler)
    return 0


def _interrupt(*_: object) -> NoReturn:
    """Does for SIGTERM what a terminal does for Ctrl-C, which reaches the worker processes too."""
    from multiprocessing import active_children

    for worker in active_children():
        worker.terminate()
    raise KeyboardInterrupt


if __name__ == "__main__":
    sys.exit(main())
