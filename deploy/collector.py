"""Python's garbage collector, in the processes that are ours."""

import atexit
import gc
import sys


def collect_rarely() -> None:
    """torch and Prefect load a million objects, which the collector would walk again and again."""
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # it would print whatever is frozen as a leak
        gc.freeze()
