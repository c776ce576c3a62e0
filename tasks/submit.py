"""Running functions as Prefect tasks, here or on a Dask cluster."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

Output = TypeVar("Output")


def as_task(function: Callable[..., Output], name: str, label: str) -> Task[..., Output]:
    return Task(
        function,
        name=name.strip("_").replace("_", "-"),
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

    def call(arguments: Sequence[Any]) -> Output:
        return function(*arguments)

    remote = as_task(call, function.__name__, function.__name__.replace("_", " ").strip())
    results = []
    with DaskTaskRunner(address=address) as runner:
        futures = [runner.submit(remote, {"arguments": quote(each)}) for each in calls]
        for future in futures:
            results.append(future.result())
            progress(len(results), len(calls))
    return results
