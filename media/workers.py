"""Work on all cores, with workers that cannot outlive the process that started them."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_map(
    function: Callable[[Item], Output], items: Iterable[Item]
) -> Generator[Output, None, None]:
    """`map` on all cores for work that releases the GIL, as OpenCV's and FFmpeg's does.

    Results come in order, and only a few items are read ahead, so memory stays flat.
    """
    count = cores()
    pending: deque[Future[Output]] = deque()
    pool = ThreadPoolExecutor(count)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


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
