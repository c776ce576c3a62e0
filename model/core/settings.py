"""Frozen, typed groups of settings, and `KEY=VALUE` changes to them."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ultracker.model.errors import InputError

Share = Annotated[float, Field(ge=0, le=1)]
Channels = Annotated[int, Field(ge=1, le=512)]


class Settings(BaseModel):
    """A group of settings. Groups nest, and a setting's key is its dotted path."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        use_attribute_docstrings=True,
    )

    def flat(self) -> dict[str, Any]:
        """Every setting by its full key, such as `training.steps`."""
        return dict(_leaves(self.tree()))

    def tree(self) -> dict[str, Any]:
        """The settings as JSON data, with all that each group's own class has."""
        return self.model_dump(mode="json", serialize_as_any=True)

    def override(self, changes: Mapping[str, Any]) -> Self:
        """A copy with `changes` made.

        A key may drop leading groups while it stays unique. The value `none` unsets a setting.
        """
        keys = list(self.flat())
        return self._changed({_full_key(key, keys): value for key, value in changes.items()}, "")

    def _changed(self, changes: Mapping[str, Any], prefix: str) -> Self:
        values = dict(self)
        for name, value in values.items():
            key = prefix + name
            if isinstance(value, Settings):
                values[name] = value._changed(changes, f"{key}.")
            elif key in changes:
                values[name] = None if changes[key] == "none" else changes[key]
        try:
            return self.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            where = prefix + ".".join(str(part) for part in first["loc"])
            got = "" if isinstance(first["input"], dict) else f"={first['input']}"
            raise InputError(f"Bad setting {where.rstrip('.')}{got}: {first['msg']}.") from None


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
    # A key may have dropped its leading groups, so it is compared with endings of its own length.
    endings = {full: ".".join(full.split(".")[-key.count(".") - 1 :]) for full in keys}
    nearest = get_close_matches(key, endings.values(), n=1, cutoff=0.5)
    if close := [full for full in keys if endings[full] in nearest]:
        raise InputError(f"There is no setting {key!r}. Did you mean one of {', '.join(close)}?")
    groups = ", ".join(dict.fromkeys(full.partition(".")[0] for full in keys))
    raise InputError(f"There is no setting {key!r}. Every key begins with one of {groups}.")
