"""Running functions as Prefect tasks, here or on a Dask cluster."""

from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.exceptions import Abort, TerminationSignal
from prefect.states import Cancelled


class Stopped(Abort):
    """The run was `cancelled`, `paused` or `deleted` in Prefect, whose engine lets this through."""

    def __init__(self, how: str) -> None:
        super().__init__(how)
        self.how = how
        self.state: State[Any] | None = None  # what Prefect's log says that the flow ended in

    def __str__(self) -> str:
        return f"The run was {self.how} in Prefect. Finished work is kept."


def call_as_task(
    function: Callable[..., Any], name: str, label: str, inputs: Mapping[str, Any]
) -> Any:
    """`function(**inputs)` as a task, which shows as `Cancelled` if the run is stopped in it."""
    stops: list[BaseException] = []

    def call(**inputs: Any) -> Any:
        try:
            return function(**inputs)
        except (Stopped, TerminationSignal) as stop:
            stops.append(stop)
            return Cancelled()

    # Given the names of its inputs, Prefect notes which task each one came from.
    names = [Parameter(name, Parameter.KEYWORD_ONLY) for name in inputs]
    call.__signature__ = Signature(names)  # type: ignore[attr-defined]
    state = as_task(call, name, label)(**inputs, return_state=True)
    if stops:
        raise stops[0]
    return state.result()


def as_task[Output](function: Callable[..., Output], name: str, label: str) -> Task[..., Output]:
    return Task(
        function,
        name=name.replace("_", "-"),
        task_run_name=label,
        cache_policy=NO_CACHE,
        persist_result=False,
    )


def spread[Output](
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
