"""Python's garbage collector, in the processes that are ours."""

import atexit
import gc
import sys
from collections.abc import Generator
from contextlib import contextmanager


def collect_rarely() -> None:
    """torch and Prefect load a million objects, which the collector would walk again and again."""
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)


@contextmanager
def loading_for_good() -> Generator[None]:
    """What the block makes lasts as long as the process, so the collector need never walk it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # it would print whatever is frozen as a leak
        gc.freeze()
