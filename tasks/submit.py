"""Running functions as Prefect tasks, here or on a Dask cluster."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE

Output = TypeVar("Output")


def as_task(function: Callable[..., Output], name: str, label: str) -> Task[..., Output]:
    return Task(
        function,
        name=name.replace("_", "-"),
        task_run_name=label,
        cache_policy=NO_CACHE,
        persist_result=False,
    )


def spread(
    address: str,
    function: Callable[..., Output],
    calls: Sequence[Sequence[Any]],
    progress: Callable[[int, int], None],
) -> list[Output]:
    """`function(*call)` for each call, on the Dask cluster whose scheduler is at `address`."""
    from prefect_dask.task_runners import DaskTaskRunner

    def remote(arguments: Sequence[Any]) -> Task[..., Output]:
        # Bound here, because Prefect and Dask would each search parameters, and rebuild them.
        name = function.__name__.strip("_")
        return as_task(lambda: function(*arguments), name, name.replace("_", " "))

    results = []
    with DaskTaskRunner(address=address) as runner:
        futures = [runner.submit(remote(each), {}) for each in calls]
        for future in futures:
            results.append(future.result())
            progress(len(results), len(calls))
    return results
