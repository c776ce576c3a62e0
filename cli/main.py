"""Learn a visual tracker from one movie with no labels, then track anything with it."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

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


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ultracker", description=__doc__)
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
    collect_rarely()
    try:
        args.run(args)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        print(f"ultracker: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
