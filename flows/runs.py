"""The start and end of a flow's run, in its store and in Prefect."""

import os
import signal
import threading
import time
from collections.abc import Generator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from uuid import UUID

from httpx import HTTPError
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound, TerminationSignal
from prefect.states import Cancelled, Crashed

from ultracker.flows import stopping
from ultracker.flows.cards import Cards
from ultracker.flows.naming import as_name, is_made_up
from ultracker.flows.progress import Progress
from ultracker.storage.artifacts import reclaim_drafts
from ultracker.storage.layout import Store
from ultracker.storage.runs import RunRecord, all_runs
from ultracker.tasks.run import watched_by
from ultracker.tasks.submit import Stopped

SERVED = "ULTRACKER_SERVED"  # set for the runs that `ultracker serve` starts


@dataclass(frozen=True)
class LiveRun:
    """A flow run that this process is carrying out."""

    flow_run: FlowRun
    client: SyncPrefectClient
    record: RunRecord
    progress: Progress
    nested: list[LiveRun]
    """The outermost run and its subflows that are now running, which all share this list."""

    def stop_asked(self) -> Stopped | None:
        runs = {each.flow_run.id for each in (self, *self.nested)}
        return stopping.stop_asked(self.client, runs)


current_run: ContextVar[LiveRun | None] = ContextVar("current_run", default=None)


def parent_run() -> LiveRun | None:
    """For a flow's own body, which Dask pickles, and which so cannot name `current_run`."""
    return current_run.get()


@contextmanager
def recorded(store: Store, title: str) -> Generator[LiveRun]:
    """Makes the current flow run one of the store's, after clearing up what killed runs left."""
    context, flow_run, client = _current()
    record, outer = RunRecord(store, str(flow_run.id)), current_run.get()
    again, served = record.path.exists(), os.environ.pop(SERVED, None)
    made_up = is_made_up(flow_run.name)
    unnamed = made_up or flow_run.name == as_name(title)
    with (
        record.running(title if unnamed else f"{flow_run.name}: {title}"),
        _dying_with_parent() if served else nullcontext(),
    ):
        if made_up:
            client.set_flow_run_name(flow_run.id, as_name(title))
        if again:
            _start_afresh(context, flow_run, client)
        clear_up(store)
        live = LiveRun(flow_run, client, record, Progress(), outer.nested if outer else [])
        with _ending(live), _entered(live), nullcontext() if outer else _watching(live):
            yield live


@contextmanager
def joining(parent: LiveRun) -> Generator[LiveRun]:
    """For a subflow whose work and progress count as its parent's."""
    _, flow_run, client = _current()
    live = LiveRun(flow_run, client, parent.record, parent.progress, parent.nested)
    with _entered(live), live.progress.in_this_log_too():
        try:
            yield live
        except Stopped as stop:  # a deleted parent could no longer find it
            stopping.settle(client, flow_run, stop)
            raise


def clear_up(store: Store) -> None:
    """A killed run stays `Running` in Prefect, which then refuses to retry it."""
    reclaim_drafts(store)
    for record in all_runs(store):
        facts = record.facts()
        if facts.get("state") == "killed" and not facts.get("reported"):
            _mark_crashed(UUID(record.id))
            record.update(reported=True)


def _current() -> tuple[FlowRunContext, FlowRun, SyncPrefectClient]:
    context = FlowRunContext.get()
    assert context and context.flow_run and isinstance(context.client, SyncPrefectClient)
    return context, context.flow_run, context.client


@contextmanager
def _entered(live: LiveRun) -> Generator[None]:
    if task := live.flow_run.parent_task_run_id:  # which Prefect names by counting from 0
        live.client.set_task_run_name(task, live.client.read_flow_run(live.flow_run.id).name)
    token = current_run.set(live)
    live.nested.append(live)
    try:
        with watched_by(live.progress):
            yield
    finally:
        live.nested.pop()
        current_run.reset(token)


@contextmanager
def _watching(live: LiveRun) -> Generator[None]:
    overdue = 0.0

    def poll() -> BaseException | None:
        nonlocal overdue
        if stop := live.stop_asked():
            if not _runner_is_cancelling(live):
                return stop
            # The runner signals only once, and that may have been swallowed.
            overdue = overdue or time.monotonic() + stopping.REPEAT_SECONDS
            return TerminationSignal(signal.SIGTERM) if time.monotonic() > overdue else None
        for each in list(live.nested):
            each.progress.publish()
        return None

    with stopping.polling(poll):
        yield


def _runner_is_cancelling(live: LiveRun) -> bool:
    """A deployment's runner answers Cancel with a signal, and sets Cancelled once we have exited.

    Set sooner, that state would offer a Retry, which the runner would then cancel too.
    """
    with suppress(ObjectNotFound):
        state = live.client.read_flow_run(live.flow_run.id).state
        return bool(live.flow_run.deployment_id and state and state.is_cancelling())
    return False


@contextmanager
def _ending(live: LiveRun) -> Generator[None]:
    """Records how the block ends. Whatever fails in a stopped run, it was stopped."""
    try:
        yield
    except BaseException as error:
        stop = error if isinstance(error, Stopped) else None
        terminated = isinstance(error, TerminationSignal)
        with suppress(HTTPError, ObjectNotFound):  # the server may be what failed
            stop = stop or live.stop_asked()
            state = (
                stop.how if stop else "failed" if isinstance(error, Exception) else "interrupted"
            )
            live.record.update(state=state)
            if stop and terminated and live.flow_run.deployment_id:  # its runner sets the state
                live.flow_run.state = Cancelled(message=str(stop))  # for the log's last line
                stopping.end_children(live.client, live.flow_run.id, live.flow_run.state)
            elif stop:
                stopping.settle(live.client, live.flow_run, stop)
            live.progress.end(state)
        if stop and not terminated:  # its sender awaits that very one
            raise stop from None
        raise
    live.progress.end("completed")


def _start_afresh(context: FlowRunContext, flow_run: FlowRun, client: SyncPrefectClient) -> None:
    """For a retried or resumed run, which keeps its id."""
    Cards().clear()
    # Prefect counts subflows from 0 again, and would answer the first with the earlier first.
    counts = context.task_run_dynamic_keys
    for task in stopping.tasks_of(client, flow_run.id):
        if task.dynamic_key.isdigit():
            counts[task.task_key] = max(int(task.dynamic_key), int(counts.get(task.task_key, 0)))


@contextmanager
def _dying_with_parent() -> Generator[None]:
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


def _mark_crashed(run: UUID) -> None:
    killed: State[None] = Crashed(message="Killed.")
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        state = client.read_flow_run(run).state
        stopping.end_children(client, run, killed)
        if state and (state.is_running() or state.is_cancelling()):
            client.set_flow_run_state(run, killed, force=True)
