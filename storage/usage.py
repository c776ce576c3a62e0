"""What a store holds, and deleting what can be made again."""

import secrets
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from ultracker.storage.artifacts import folder_of, names_under, reclaim_drafts
from ultracker.storage.layout import Store
from ultracker.storage.runs import all_runs

KEPT_FOR_GOOD = "export"


def all_artifacts(store: Store) -> list[str]:
    """Their names, as `STAGE/DIGEST`."""
    return sorted(f"{path.parent.name}/{path.name}" for path in folder_of(store, "").glob("*/*/"))


def size_of(folder: Path) -> int:
    """In bytes. Files that vanish meanwhile count as nothing."""
    total = 0
    with suppress(FileNotFoundError):
        for path in folder.rglob("*"):
            total += path.stat().st_size if path.is_file() else 0
    return total


def by_stage(store: Store, names: Iterable[str]) -> dict[str, dict[str, int]]:
    """The number of artifacts and their bytes, for each stage."""
    totals: dict[str, dict[str, int]] = {}
    for name in names:
        total = totals.setdefault(name.partition("/")[0], {"artifacts": 0, "bytes": 0})
        total["artifacts"] += 1
        total["bytes"] += size_of(folder_of(store, name))
    return totals


def removable(store: Store, stages: Collection[str] = ()) -> list[str]:
    """The artifacts of `stages`, or of all, except exported weights and what live runs use."""
    live = [run for run in all_runs(store) if run.facts().get("state") == "running"]
    in_use = {name for run in live for name in run.pinned()}
    return [
        name
        for name in all_artifacts(store)
        if (stage := name.partition("/")[0]) != KEPT_FOR_GOOD
        and (not stages or stage in stages)
        and name not in in_use
    ]


def remove(store: Store, names: Collection[str]) -> list[str]:
    """Deletes those of `names` that are still removable, and returns them."""
    # Among the drafts, so that if we are killed the next run finishes the job.
    waste = store.root / "partial" / secrets.token_hex(12)
    with store.lock(waste.name):
        waste.mkdir()
        with store.lock():  # runs pin under this lock, so none can start using them meanwhile
            doomed = sorted(set(names) & set(removable(store)))
            for index, name in enumerate(doomed):
                folder_of(store, name).rename(waste / str(index))
            for key in (store.root / "keys").iterdir():
                made = names_under(store, key.name)
                if not made or not folder_of(store, made[0]).exists():
                    key.unlink()
        shutil.rmtree(waste)
    reclaim_drafts(store)
    return doomed
