"""The flows' parameters, as Prefect's forms offer them and as its messages should name them."""

import re
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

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
# The form shows a value of type `object` as nothing at all, but one of no type in a JSON editor.
Changes = (
    Annotated[dict[str, Any], WithJsonSchema({"title": "JSON"})]
    | Annotated[str, Field(title="KEY=VALUE")]
    | SkipJsonSchema[list[str]]
    | None
)

_OPTION = re.compile(
    r"(?<!\S)--(benchmark|dask|device|eval|force|init|out|recipe|rerun|seeds|set|store|until)\b"
)


def naming_parameters[**Inputs, Output](flow: Callable[Inputs, Output]) -> Callable[Inputs, Output]:
    """Messages name the command's options. Where no command started the run, `--out` is `out`."""

    # Dask pickles this with the flow, so it may hold no generator and name no context variable.
    @wraps(flow)
    def named(*arguments: Inputs.args, **keywords: Inputs.kwargs) -> Output:
        try:
            return flow(*arguments, **keywords)
        except InputError as error:
            _reword(error)
            raise

    return named


def _reword(error: InputError) -> None:
    listener = current_listener.get()
    if not (listener.terminal if isinstance(listener, Progress) else listener):
        error.args = (_OPTION.sub(_parameter, str(error)),)


def _parameter(option: re.Match[str]) -> str:
    name = {"benchmark": "benchmarks", "force": "force=true"}.get(option[1], option[1])
    return f"`{name}`"
