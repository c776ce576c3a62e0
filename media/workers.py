"""Work on all cores, with workers that cannot outlive the process that started them."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from math import ceil
from queue import Empty, Queue
from typing import TYPE_CHECKING

from ultracker.runtime.cores import cores as process_cores

if TYPE_CHECKING:
    from concurrent.futures import ProcessPoolExecutor


@dataclass(frozen=True)
class _Share:
    """What `thread_map` grants each of its calls."""

    cores: int
    abandoned: threading.Event


_share: ContextVar[_Share | None] = ContextVar("share", default=None)


def cores() -> int:
    """How many cores this process may use or, within `thread_map`, this call."""
    share = _share.get()
    return share.cores if share else process_cores()


def thread_map[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item], *, threads: int | None = None
) -> Generator[Output]:
    """`map` on all cores for work that releases the GIL, as OpenCV's and FFmpeg's does.

    Results come in order, and only a few items are read ahead, so memory stays flat. Calls divide
    the cores among them. A map within a call ends at its next item if this one is given up.
    """
    count, items = threads or cores(), _until_abandoned(items)
    if count == 1:
        yield from map(function, items)
        return
    share = _Share(ceil(cores() / count), threading.Event())

    def call(item: Item) -> Output:
        _share.set(share)
        return function(item)

    pending: deque[Future[Output]] = deque()
    pool = ThreadPoolExecutor(count)
    try:
        for item in items:
            pending.append(pool.submit(copy_context().run, call, item))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        share.abandoned.set()
        pool.shutdown(cancel_futures=True)


def _until_abandoned[Item](items: Iterable[Item]) -> Iterator[Item]:
    share = _share.get()
    for item in items:
        if share and share.abandoned.is_set():
            raise CancelledError
        yield item


def read_ahead[Item](items: Generator[Item], count: int) -> Generator[Item]:
    """`items`, made on a thread of their own and up to `count` ahead of the reader."""
    made: Queue[tuple[Item] | BaseException | None] = Queue(count)
    abandoned = threading.Event()

    def make() -> None:
        try:
            with closing(items):
                for item in items:
                    made.put((item,))
                    if abandoned.is_set():
                        return
            made.put(None)
        except BaseException as error:
            made.put(error)

    thread = threading.Thread(target=make, daemon=True)
    thread.start()
    try:
        while message := made.get():
            if isinstance(message, BaseException):
                raise message
            yield message[0]
    finally:
        abandoned.set()
        with suppress(Empty):
            made.get_nowait()  # makes room, in case the thread is waiting for it
        thread.join(0.5)  # no longer: it may be waiting on a pipe that will stay silent


def meanwhile[Output](call: Callable[[], Output]) -> Future[Output]:
    """Start `call` on a thread of its own, which will not keep the process from ending."""
    future: Future[Output] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Background:
    """Runs calls on other threads. If they fall behind, the caller waits, so memory stays flat."""

    def __init__(self, threads: int = 1) -> None:
        self._pool, self._limit = ThreadPoolExecutor(threads), 2 * threads
        self._pending: deque[Future[object]] = deque()

    def submit(self, call: Callable[[], object]) -> None:
        """Queue `call`. Raises what an earlier call raised."""
        self._pending.append(self._pool.submit(call))
        if len(self._pending) > self._limit:
            self._pending.popleft().result()

    def close(self) -> None:
        """Wait for every call."""
        with self._pool:
            while self._pending:
                self._pending.popleft().result()


def process_pool(count: int | None = None) -> ProcessPoolExecutor:
    """A pool for work that holds the GIL. Its workers exit even if their parent is killed."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # A fork would inherit locks held by torch's and FFmpeg's threads.
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(count or cores(), context, initializer=_follow_parent)


def _follow_parent() -> None:
    import multiprocessing

    parent = multiprocessing.parent_process()
    assert parent is not None

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C is the parent's to report
    threading.Thread(target=exit_with_parent, daemon=True).start()
