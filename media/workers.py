"""Work on all cores, with workers that cannot outlive the process that started them."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from math import ceil
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")


@dataclass(frozen=True)
class _Share:
    """What `thread_map` grants each of its calls."""

    cores: int
    abandoned: threading.Event


_share: ContextVar[_Share | None] = ContextVar("share", default=None)


def cores() -> int:
    """How many cores this process may use or, within `thread_map`, this call."""
    if share := _share.get():
        return share.cores
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_map(
    function: Callable[[Item], Output], items: Iterable[Item], *, threads: int | None = None
) -> Generator[Output, None, None]:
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


def _until_abandoned(items: Iterable[Item]) -> Iterator[Item]:
    share = _share.get()
    for item in items:
        if share and share.abandoned.is_set():
            raise CancelledError
        yield item


def process_pool(count: int | None = None) -> ProcessPoolExecutor:
    """A pool for work that holds the GIL. Its workers exit even if their parent is killed."""
    # A fork would inherit locks held by torch's and FFmpeg's threads.
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(count or cores(), context, initializer=_follow_parent)


def _follow_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C is the parent's to report
    threading.Thread(target=exit_with_parent, daemon=True).start()
