"""Free space in a store. Shows what would go, and asks first.

Exported weights, and whatever a live run uses, always stay. The rest can be computed again.
"""

import argparse
import sys

from ultracker.cli import options, pipeline, status
from ultracker.model.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    pipeline.add_store(parser)
    parser.add_argument(
        "--stage", action="append", default=[], help="only this stage's; may be repeated"
    )
    parser.add_argument("--yes", action="store_true", help="delete without asking")


def run(args: argparse.Namespace) -> None:
    from ultracker.storage import usage
    from ultracker.storage.layout import Store

    store = Store.open(args.store, create=False)
    held = {name.partition("/")[0] for name in usage.all_artifacts(store)} - {usage.KEPT_FOR_GOOD}
    if unknown := set(args.stage) - held:
        raise InputError(
            f"There is nothing to delete for --stage {min(unknown)!r}. The stages that can be"
            f" cleaned here are: {', '.join(sorted(held)) or 'none'}."
        )
    names = usage.removable(store, args.stage)
    print(f"To delete from {store.root}, along with what killed runs left half written:")
    status.show_stages(usage.by_stage(store, names))
    if args.yes or (sys.stdin.isatty() and input("Delete? [y/N] ").lower() in ("y", "yes")):
        print(f"Deleted {len(usage.remove(store, names))} artifacts.")
    else:
        options.say("Nothing was deleted. To delete without being asked, pass --yes.")
