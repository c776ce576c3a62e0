"""Artifacts: folders of files, named by their content and found by the key that made them.

A folder is never changed once committed. A rerun that gives other bytes makes another folder and
moves the key, so a run that is still reading the old one keeps what it was promised.
"""

import os
import shutil
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import Timeout

from ultracker.storage.digests import digest_file, digest_json, stamp
from ultracker.storage.layout import Store, read_json

MANIFEST = "manifest.json"
Facts = dict[str, Any]


@dataclass(frozen=True)
class Artifact:
    """A small reference, which is what tasks pass to each other."""

    folder: Path
    facts: Facts

    @property
    def name(self) -> str:
        """`STAGE/DIGEST`: its path under the store's `artifacts` folder."""
        return f"{self.folder.parent.name}/{self.folder.name}"


def folder_of(store: Store, name: str) -> Path:
    return store.root / "artifacts" / name


def names_under(store: Store, key: str) -> list[str]:
    """The artifact that `key` made, then its parts. Empty if the key is unknown."""
    record = read_json(store.root / "keys" / key)
    if record.get("check") != digest_json([key, record.get("names")]):
        return []
    return list(record["names"])


def load(store: Store, name: str) -> Artifact | None:
    """The artifact, if it and all its parts are whole."""
    folder = folder_of(store, name)
    manifest = read_json(folder / MANIFEST)
    content, stamps = manifest.get("content", {}), manifest.get("stamps")
    if digest_json(content) != folder.name:
        return None
    try:
        now = {file: stamp(folder / file) for file in content["files"]}
        if now != stamps:  # damaged, or only copied or restored from a backup
            if any(digest_file(folder / file) != due for file, due in content["files"].items()):
                return None
            store.write_json(folder / MANIFEST, {"content": content, "stamps": now})
    except FileNotFoundError, NotADirectoryError, IsADirectoryError:
        return None
    if not all(load(store, part) for part in content["parts"]):
        return None
    return Artifact(folder, content["facts"])


@dataclass
class Draft:
    """A folder being written. Nothing reads it until it is committed."""

    store: Store
    key: str
    folder: Path

    def seal(self, stage: str, facts: Mapping[str, Any], parts: Sequence[Artifact] = ()) -> str:
        """Writes the manifest, and returns the name that the artifact will have."""
        files = {
            path.relative_to(self.folder).as_posix(): path
            for path in self.folder.rglob("*")
            if path.is_file()
        }
        for path in files.values():
            with path.open("rb") as file:
                os.fsync(file)
        content = {
            "files": {name: digest_file(path) for name, path in files.items()},
            "facts": facts,
            "parts": [part.name for part in parts],
        }
        stamps = {name: stamp(path) for name, path in files.items()}
        self.store.write_json(self.folder / MANIFEST, {"content": content, "stamps": stamps})
        return f"{stage}/{digest_json(content)}"

    def commit(self, name: str) -> Artifact:
        """Moves the sealed folder into place, and points the key at it."""
        content = read_json(self.folder / MANIFEST)["content"]
        target = folder_of(self.store, name)
        names = [name, *content["parts"]]
        with self.store.lock():
            if load(self.store, name) is None:
                shutil.rmtree(target, ignore_errors=True)
                target.parent.mkdir(exist_ok=True)
                self.folder.rename(target)
            record = {"names": names, "check": digest_json([self.key, names])}
            self.store.write_json(self.store.root / "keys" / self.key, record)
        return Artifact(target, content["facts"])


@contextmanager
def drafting(store: Store, key: str) -> Generator[Draft]:
    """The right to make `key`. A second process waits here, and should then look for it again."""
    folder = store.root / "partial" / key
    with store.lock(key):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield Draft(store, key, folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def reclaim_drafts(store: Store) -> None:
    """Deletes what killed processes left half written."""
    for folder in (store.root / "partial").iterdir():
        with suppress(Timeout), store.lock(folder.name).acquire(blocking=False):
            shutil.rmtree(folder, ignore_errors=True)
