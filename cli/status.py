"""List a store's films, runs, stages and sizes."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ultracker.cli import options, pipeline

if TYPE_CHECKING:
    from ultracker.storage.layout import Store

RUNS_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    pipeline.add_store(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from ultracker.storage.layout import Store

    status = gather(Store.open(args.store, create=False))
    if args.json:
        options.print_json(status)
        return
    print(f"Store: {status['store']}")
    show(
        ["Film", "Frames", "Size", "Folder"],
        ([f["name"], f"{f['frames']:,}", size(f["bytes"]), f["folder"]] for f in status["films"]),
    )
    show(
        ["Started (UTC)", "State", "Run", "Computed", "Weights"],
        (
            [r["started"][:19], r["state"], r["title"], _computed(r), r.get("weights") or ""]
            for r in status["runs"][-RUNS_SHOWN:]
        ),
    )
    show_stages(status["stages"])


def gather(store: Store) -> dict[str, Any]:
    from ultracker.storage import usage
    from ultracker.storage.artifacts import MANIFEST, folder_of
    from ultracker.storage.layout import read_json
    from ultracker.storage.runs import all_runs

    runs = [{"id": r.id, **r.facts(), "stages": r.stages()} for r in all_runs(store)]
    runs = sorted((run for run in runs if "started" in run), key=lambda run: run["started"])
    films = []
    for name, title in {k: v for run in runs for k, v in run.pop("films", {}).items()}.items():
        if content := read_json(folder_of(store, name) / MANIFEST).get("content"):
            films.append(
                {
                    "name": title,
                    "frames": content["facts"]["frames"],
                    "bytes": sum(usage.size_of(folder_of(store, n)) for n in content["parts"]),
                    "folder": str(folder_of(store, name)),
                }
            )
    stages = usage.by_stage(store, usage.all_artifacts(store))
    return {"store": str(store.root), "films": films, "runs": runs, "stages": stages}


def show_stages(stages: Mapping[str, Mapping[str, int]]) -> None:
    total = {kind: sum(each[kind] for each in stages.values()) for kind in ("artifacts", "bytes")}
    rows = [*stages.items(), ("in all", total)]
    show(["Stage", "Artifacts", "Size"], ([k, v["artifacts"], size(v["bytes"])] for k, v in rows))


def show(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns. A control character in a file's name is shown, not obeyed."""
    lines = [
        ["".join(c if c.isprintable() else "?" for c in str(cell)) for cell in line]
        for line in (header, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print()
    for line in lines:
        print("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())


def size(count: int) -> str:
    from rich.filesize import decimal

    return decimal(count)


def _computed(run: Mapping[str, Any]) -> str:
    return " ".join(name for name, state in run["stages"].items() if state == "computed")
