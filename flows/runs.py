"""The start and end of a flow's run in a store."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from uuid import UUID

from prefect import get_client, get_run_logger
from prefect.client.schemas.filters import FlowRunFilter
from prefect.runtime import flow_run
from prefect.states import Crashed

from ultracker.storage.artifacts import reclaim_drafts
from ultracker.storage.layout import Store
from ultracker.storage.runs import RunRecord, all_runs
from ultracker.tasks.run import current_listener

SERVED = "ULTRACKER_SERVED"  # set for the runs that `ultracker serve` starts


@contextmanager
def recorded(store: Store, title: str) -> Iterator[RunRecord]:
    """The current flow run's record, after clearing up what killed runs left."""
    record = RunRecord(store, str(flow_run.id))
    served = os.environ.pop(SERVED, None)
    with record.running(title), _dying_with_parent() if served else nullcontext():
        with get_client(sync_client=True) as client:
            client.update_flow_run(UUID(record.id), name=re.sub(r"[^\w .,-]", "_", title))
        clear_up(store)
        yield record


def clear_up(store: Store) -> None:
    """A killed run stays `Running` in Prefect, which then refuses to retry it."""
    reclaim_drafts(store)
    for record in all_runs(store):
        facts = record.facts()
        if facts.get("state") == "killed" and not facts.get("reported"):
            _mark_crashed(UUID(record.id))
            record.update(reported=True)


def say(message: str) -> None:
    """To the run's log, and to the terminal if one is watching."""
    get_run_logger().info("%s", message)
    if listener := current_listener.get():
        listener.say(message)


@contextmanager
def _dying_with_parent() -> Iterator[None]:
    """An orphan could report to no server, and would keep others waiting for its locks."""
    parent = os.getppid()

    def exit_if_orphaned() -> None:
        if os.getppid() != parent:
            os._exit(1)

    def watch() -> None:
        while True:
            exit_if_orphaned()
            time.sleep(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        exit_if_orphaned()  # a failure for want of the server is a kill too, for `clear_up`


def _mark_crashed(run_id: UUID) -> None:
    with get_client(sync_client=True) as client:
        for field in ("id", "parent_flow_run_id"):
            wanted = {field: {"any_": [run_id]}, "state": {"type": {"any_": ["RUNNING"]}}}
            for found in client.read_flow_runs(
                flow_run_filter=FlowRunFilter.model_validate(wanted)
            ):
                client.set_flow_run_state(found.id, Crashed(message="Killed."), force=True)
