"""Reading `films.toml`: the one that comes with ultracker, then the user's in the movies folder."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from ultracker.flows.assignments import as_changes
from ultracker.flows.request import Request
from ultracker.model.errors import InputError
from ultracker.model.methods.table import DEFAULT_RECIPE

FILE = "films.toml"
TAKEN = ("movie", "traca")  # the other deployments of `ul-train`


class Film(BaseModel):
    """A title, and parameters of `ul-train`. Only those that are given reach the deployment."""

    model_config = ConfigDict(extra="forbid", strict=True)

    title: str = ""
    movie: str | list[str] | None = None
    recipe: str = DEFAULT_RECIPE
    effort: str = "standard"
    seed: int = 0
    set: str | dict[str, Any] | list[str] | None = None
    eval: str | None = None
    init: str | None = None
    rerun: str | None = None
    until: str | None = None
    out: str | None = None
    force: bool = False
    store: str | None = None
    device: str | None = None
    dask: str | None = None
    film: str | None = None
    check: bool = True

    def parameters(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, exclude={"title"})


def read_films(movies: Path) -> dict[str, Film]:
    """By their deployments' names. The user's entry replaces ours of the same name."""
    films = {}
    for path in (Path(__file__).with_name(FILE), movies / FILE):
        for name, entry in _read(path).items():
            try:
                films[name] = _film(name, entry)
            except InputError as error:
                raise InputError(f"{path}, film {name!r}: {str(error).replace('--', '')}") from None
    return films


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None


def _film(name: str, entry: Any) -> Film:
    if name in TAKEN:
        raise InputError("Another deployment has that name.")
    if not re.fullmatch(r"\w[\w .-]*", name):
        raise InputError("A name may hold only letters, digits, spaces, dots and dashes.")
    if not isinstance(entry, dict):
        raise InputError(f'Expected a table, as in {name} = {{ title = "..." }}.')
    if unknown := [key for key in entry if key not in Film.model_fields]:
        near = get_close_matches(unknown[0], Film.model_fields, n=1) or Film.model_fields
        raise InputError(f"There is no parameter {unknown[0]!r}. Did you mean {' or '.join(near)}?")
    try:
        film = Film.model_validate(entry)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]} is {first['input']!r}: {first['msg']}.") from None
    # Files are not looked for, as they may come later.
    choices = film.model_dump(include={"recipe", "effort", "seed", "eval", "rerun", "until"})
    Request([], set=as_changes(film.set), **choices).check_choices()
    return film
