"""What a task knows about the run that it is part of. None of it enters a key."""

from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol

from ultracker.storage.layout import Store
from ultracker.storage.runs import RunRecord


@dataclass(frozen=True)
class Run:
    record: RunRecord
    device: str | None = None
    dask: str | None = None  # a scheduler's address
    rerun: str | None = None  # STAGE or STAGE:ROUND
    round: int | None = None  # from 1
    piece: tuple[int, int] = (0, 1)  # which of how many equal pieces of a stage this is

    @property
    def store(self) -> Store:
        return self.record.store

    def must_rerun(self, stage: str) -> bool:
        return self.rerun in (stage, f"{stage}:{self.round}")


class ProgressListener(Protocol):
    """Whoever follows the run in this process: its card and log in Prefect, or a terminal."""

    def say(self, message: str) -> None: ...

    def progress(self, label: str, share: float) -> None: ...


current_listener: ContextVar[ProgressListener | None] = ContextVar("current_listener", default=None)


@contextmanager
def watched_by(listener: ProgressListener) -> Generator[None]:
    token = current_listener.set(listener)
    try:
        yield
    finally:
        current_listener.reset(token)


def say(message: str) -> None:
    if listener := current_listener.get():
        listener.say(message)


def report(label: str, share: float) -> None:
    """That much of the task called `label` is done."""
    if listener := current_listener.get():
        listener.progress(label, share)
