"""The flows' parameters, as Prefect's forms offer them and as its messages should name them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import Field

from ultracker.flows.assignments import assignments
from ultracker.flows.progress import Progress
from ultracker.flows.request import stages_of
from ultracker.model.errors import InputError
from ultracker.model.methods.method import EFFORTS
from ultracker.model.methods.table import METHODS, find_method
from ultracker.tasks.run import current_listener


def choices(options: Iterable[str], title: str | None = None) -> Any:
    """Prefect's server refuses any other. In a direct call, the flow itself says what is wrong."""
    return Field(title=title, json_schema_extra={"enum": [*options]})


def _all_stages() -> list[str]:
    every = [stages_of(find_method(name)) for name in METHODS]
    return [*dict.fromkeys(stage for stages in every for stage in stages[:-2]), *every[0][-2:]]


RecipeName = Annotated[str, choices(METHODS)]
Effort = Annotated[str, choices(EFFORTS)]
StageName = Annotated[str, choices(_all_stages(), "stage")]
StageRound = Annotated[str, Field(title="stage:round", json_schema_extra={"pattern": ":[0-9]+$"})]
Changes = (
    Annotated[str, Field(title="KEY=VALUE")]
    | Annotated[dict[str, Any], Field(title="JSON")]
    | list[str]
    | None
)

_OPTION = re.compile(
    r"(?<!\S)--(benchmark|dask|device|eval|force|init|out|recipe|rerun|seeds|set|store|until)\b"
)


def as_changes(given: str | dict[str, Any] | list[str] | None) -> dict[str, Any]:
    if isinstance(given, dict):
        return given
    return assignments(given if isinstance(given, str) else " ".join(given or ()))


@contextmanager
def naming_parameters() -> Iterator[None]:
    """Messages name the command's options. Where no command started the run, `--out` is `out`."""
    try:
        yield
    except InputError as error:
        listener = current_listener.get()
        if not (listener.terminal if isinstance(listener, Progress) else listener):
            error.args = (_OPTION.sub(_parameter, str(error)),)
        raise


def _parameter(option: re.Match[str]) -> str:
    name = {"benchmark": "benchmarks", "force": "force=true"}.get(option[1], option[1])
    return f"`{name}`"
