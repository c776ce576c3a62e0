"""The store's record of each run: whether it is alive, and which artifacts it uses."""

from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ultracker.storage.layout import Store, read_json

# Artifacts that a run makes on the side, and does not report as stages.
SUPPORTING = ("initial", "pictures", "check")


@dataclass(frozen=True)
class RunRecord:
    store: Store
    id: str

    @property
    def path(self) -> Path:
        return self.store.root / "runs" / f"{self.id}.json"

    @property
    def log(self) -> Path:
        return self.path.with_suffix(".log")

    @contextmanager
    def running(self, title: str) -> Generator[None]:
        """Keeps the run alive in others' eyes, for as long as this process is.

        If the block raises, the run has `failed`, unless it has recorded another state.
        """
        with self.store.lock(self.id):
            self.log.write_text("")
            started = datetime.now(UTC).isoformat(timespec="seconds")
            facts = {"title": title, "started": started, "state": "running"}
            self.store.write_json(self.path, facts)
            try:
                yield
            except BaseException:
                if read_json(self.path).get("state") == "running":
                    self.update(state="failed")
                raise
            self.update(state="completed")

    def update(self, **facts: Any) -> None:
        self.store.write_json(self.path, read_json(self.path) | facts)

    def facts(self) -> dict[str, Any]:
        """Its title, start and state. A run that died without saying so is `killed`."""
        with self.store.lock():
            facts = read_json(self.path)
            if facts.get("state") == "running" and not self.store.is_held(self.id):
                facts["state"] = "killed"
        return facts

    def pin(self, names: Iterable[str]) -> None:
        """Keeps `clean` off these artifacts while the run lives. Pin first, then look."""
        self._append(f"uses {name}" for name in names)

    def note_computed(self, stage: str) -> None:
        self._append([f"computed {stage}"])

    def pinned(self) -> list[str]:
        return self._entries("uses")

    def stages(self) -> dict[str, str]:
        """Each stage that the run reached: `computed` if any of it ran, or else `cached`."""
        used = {name.partition("/")[0]: "cached" for name in self.pinned()}
        stages = used | dict.fromkeys(self._entries("computed"), "computed")
        return {name: state for name, state in stages.items() if name not in SUPPORTING}

    def _append(self, lines: Iterable[str]) -> None:
        with self.store.lock(), self.log.open("a") as file:
            file.writelines(f"{line}\n" for line in lines)

    def _entries(self, kind: str) -> list[str]:
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [line.removeprefix(f"{kind} ") for line in lines if line.startswith(f"{kind} ")]


def all_runs(store: Store) -> list[RunRecord]:
    return [RunRecord(store, path.stem) for path in (store.root / "runs").glob("*.json")]
