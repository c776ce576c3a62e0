"""Where things lie in a store, its format version, and its locks."""

import json
import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import BaseFileLock, FileLock, Timeout

from ultracker.model.errors import InputError

FORMAT = 1
MARKER = "ultracker-store.json"
HISTORY = "prefect"
FOLDERS = ("artifacts", "keys", "locks", "partial", HISTORY, "runs", "sources")
PRIVATE = 0o700

_one_at_a_time = threading.Lock()


def store_folder(choice: str | Path | None) -> Path:
    """The user's choice, else $ULTRACKER_STORE, else `ultracker-store` in the current folder."""
    chosen = choice or os.environ.get("ULTRACKER_STORE") or "ultracker-store"
    return Path(chosen).expanduser().resolve()


@dataclass(frozen=True)
class Store:
    """A folder that any number of processes, on any machines that mount it, use at once."""

    root: Path

    @classmethod
    def open(cls, choice: str | Path | None = None, *, create: bool = True) -> Self:
        store = cls(store_folder(choice))
        marker = store.root / MARKER
        if not marker.exists():
            if not create:
                raise InputError(f"There is no store at {store.root}. Name one with --store.")
            store._claim_folder()
        # The marker comes first, so an empty one is a store whose making was cut short.
        if marker.stat().st_size:
            store._check_format()
        for name in FOLDERS:
            (store.root / name).mkdir(PRIVATE if name == HISTORY else 0o777, exist_ok=True)
        if not marker.stat().st_size:
            store.write_json(marker, {"format": FORMAT})
        return store

    def lock(self, name: str = "store") -> BaseFileLock:
        """An OS lock, which a killed process gives up. Hold the unnamed one only briefly."""
        with _one_at_a_time:  # or two threads could each make the one shared, re-entrant lock
            return FileLock(self.root / "locks" / name, is_singleton=name == "store")

    def is_held(self, name: str) -> bool:
        # Under the store's lock, or two askers could each take the other for the holder.
        with self.lock():
            try:
                with self.lock(name).acquire(blocking=False):
                    return False
            except Timeout:
                return True

    def write_json(self, path: Path, value: Any) -> None:
        """Replaces `path` atomically."""
        aside = self.root / "locks" / "aside.json"
        with self.lock():
            aside.write_text(json.dumps(value, indent=1))
            aside.replace(path)

    def _claim_folder(self) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in self.root.iterdir()}
        # A store deletes what it does not know in its folders, so they must be its own.
        if MARKER not in names and (taken := names.intersection(FOLDERS)):
            raise InputError(
                f"{self.root} is not a store, and already holds {min(taken)!r}."
                " Give --store an empty or new folder."
            )
        (self.root / MARKER).touch()
        if not names:
            (self.root / ".gitignore").write_text("*\n")

    def _check_format(self) -> None:
        found = read_json(self.root / MARKER).get("format")
        if not isinstance(found, int):
            raise InputError(f"{self.root / MARKER} is damaged: it states no format version.")
        if found > FORMAT:
            raise InputError(
                f"The store {self.root} has format version {found}, but this ultracker reads"
                f" version {FORMAT}. Upgrade ultracker, or use another --store."
            )


def read_json(path: Path) -> dict[str, Any]:
    """One of the store's own records; empty if it is missing or damaged."""
    try:
        value = json.loads(path.read_bytes())
    except FileNotFoundError, NotADirectoryError, ValueError:
        return {}
    return value if isinstance(value, dict) else {}
