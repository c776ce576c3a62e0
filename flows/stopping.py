"""Obeying Cancel, Pause and Delete in Prefect, and leaving nothing there that is still Running."""

import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, suppress
from contextvars import copy_context
from itertools import count
from typing import Any
from uuid import UUID

from httpx import HTTPError
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun, State, TaskRun
from prefect.exceptions import ObjectNotFound, TerminationSignal
from prefect.states import Cancelled, Suspended

from ultracker.tasks.submit import Stopped

POLL_SECONDS = 1
REPEAT_SECONDS = 15  # half the time that a deployment's runner allows before it kills
PAGE = 200  # the most that Prefect's API lists at once
UNFINISHED = {"type": {"any_": ["PENDING", "RUNNING", "PAUSED", "CANCELLING"]}}


def stop_asked(client: SyncPrefectClient, runs: Iterable[UUID]) -> Stopped | None:
    """What a user did to any of these flow runs, if that should stop them all."""
    for run in runs:
        try:
            state = client.read_flow_run(run).state
        except ObjectNotFound:
            return Stopped("deleted")
        if state and state.is_paused():
            return Stopped("paused")
        if state and (state.is_cancelling() or state.is_cancelled()):
            return Stopped("cancelled")
    return None


@contextmanager
def polling(poll: Callable[[], BaseException | None]) -> Generator[None]:
    """Calls `poll` every second, and raises in the block the first exception that it returns.

    That takes a signal, as a stage may compute for minutes. Only the main thread gets one. It is
    repeated until the block ends, as a library's bare `except` may swallow the exception.
    """
    ended = threading.Event()
    found: list[BaseException] = []
    in_main = threading.current_thread() is threading.main_thread()

    def watch() -> None:
        while not ended.wait(REPEAT_SECONDS if found else POLL_SECONDS):
            with suppress(HTTPError, ObjectNotFound):  # the flow's own calls report those
                if not found and (stop := poll()) and in_main:
                    found.append(stop)
            if found:
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)

    def interrupt(*_: object) -> None:
        clearing_up = isinstance(sys.exception(), Stopped | TerminationSignal)
        if found and not ended.is_set() and not clearing_up:
            raise found[0]

    before = signal.signal(signal.SIGUSR1, interrupt) if in_main else None
    watcher = threading.Thread(target=copy_context().run, args=[watch], daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
        if in_main:
            signal.signal(signal.SIGUSR1, before)


def settle(client: SyncPrefectClient, run: FlowRun, stop: Stopped) -> None:
    """Gives a stopped flow run, and all below it, the states that they are really in."""
    stop.state = Cancelled(message=str(stop))
    with suppress(ObjectNotFound):
        end_children(client, run.id, stop.state)
        # Only a deployment's run can be resumed, as nothing would start another's process again.
        if stop.how == "paused" and run.deployment_id:
            stop.state = client.read_flow_run(run.id).state
            if stop.state and stop.state.state_details.pause_reschedule:
                return
            stop.state = Suspended()
        client.set_flow_run_state(run.id, stop.state, force=True)


def end_children(client: SyncPrefectClient, run: UUID, state: State[Any]) -> None:
    """Puts its unfinished subflows and tasks, at any depth, into `state`."""
    below = FlowRunFilter.model_validate(
        {"parent_flow_run_id": {"any_": [run]}, "state": UNFINISHED}
    )
    for subflow in _every(client.read_flow_runs, flow_run_filter=below):
        end_children(client, subflow.id, state)
        client.set_flow_run_state(subflow.id, state.fresh_copy(), force=True)
    for task in tasks_of(client, run, state=UNFINISHED):
        client.set_task_run_state(task.id, state.fresh_copy(), force=True)


def tasks_of(client: SyncPrefectClient, run: UUID, **wanted: Any) -> list[TaskRun]:
    chosen = TaskRunFilter.model_validate({"flow_run_id": {"any_": [run]}, **wanted})
    return _every(client.read_task_runs, task_run_filter=chosen)


def _every[Item](read: Callable[..., list[Item]], **filters: Any) -> list[Item]:
    items: list[Item] = []
    for offset in count(0, PAGE):
        items += (page := read(**filters, limit=PAGE, offset=offset))
        if len(page) < PAGE:
            break
    return items
