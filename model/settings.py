"""Frozen, typed groups of settings, and `KEY=VALUE` changes to them."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import reduce
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ultracker.model.errors import InputError

Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """A group of settings. Groups nest, and a setting's key is its dotted path."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def flat(self) -> dict[str, Any]:
        """Every setting by its full key, such as `training.steps`."""
        return dict(_leaves(self.model_dump(mode="json")))

    def override(self, changes: Mapping[str, Any]) -> Self:
        """A copy with `changes` made.

        A key may drop leading groups while it stays unique. The value `none` unsets a setting.
        """
        tree = self.model_dump(mode="json")
        keys = list(self.flat())
        for key, value in changes.items():
            *groups, name = _full_key(key, keys).split(".")
            reduce(dict.__getitem__, groups, tree)[name] = None if value == "none" else value
        try:
            return self.model_validate(tree)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(str(part) for part in first["loc"])
            got = "" if isinstance(first["input"], dict) else f"={first['input']}"
            raise InputError(f"Bad setting {where}{got}: {first['msg']}.") from None


def _leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _full_key(key: str, keys: list[str]) -> str:
    matches = [key] if key in keys else [full for full in keys if full.endswith(f".{key}")]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"The setting {key!r} is ambiguous: write one of {', '.join(matches)}.")
    close = get_close_matches(key, keys, cutoff=0.5) or keys
    raise InputError(f"There is no setting {key!r}. Did you mean one of {', '.join(close)}?")
