"""The table of methods. A new one is one more line."""

from pkgutil import resolve_name
from typing import Any

from ultracker.model.errors import InputError
from ultracker.model.methods.method import Method

# By name, so that a method is imported, and enters a stage's key, only where it is used.
METHODS = {
    "paper": "ultracker.model.methods.paper.method:Paper",
    "plus": "ultracker.model.methods.plus.method:Plus",
    "traca": "ultracker.model.methods.traca.method:Traca",
}
DEFAULT_RECIPE = "plus"


def find_method(name: str) -> Method:
    """The method that `--recipe` calls `name`."""
    if name not in METHODS:
        raise InputError(f"There is no recipe {name!r}: choose from {', '.join(METHODS)}.")
    method: Method = resolve_name(METHODS[name])()
    return method


def recipe(name: str = DEFAULT_RECIPE, effort: str = "standard") -> Any:
    """The settings of a named method at one effort, of that method's own `Recipe` class."""
    return find_method(name).recipe(effort)
