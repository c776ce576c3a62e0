"""`KEY=VALUE`, as settings are typed on the command line and in a form."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ultracker.model.errors import InputError


def assignment(text: str) -> tuple[str, Any]:
    """VALUE is JSON (3, true, null, [1, 2]) or else plain text."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"expected KEY=VALUE, got {text!r}")
    try:
        return key.strip(), json.loads(value)
    except ValueError:
        return key.strip(), value.strip()


def as_changes(given: str | dict[str, Any] | list[str] | None) -> dict[str, Any]:
    """A flow's `set`. Text holds any number of assignments, between spaces, commas or lines."""
    if isinstance(given, dict):
        return dict(_dotted(given))
    text = given if isinstance(given, str) else " ".join(given or ())
    try:
        parts = re.split(r"[\s,;]+(?=[\w.]+\s*=)", text.strip().rstrip(",;"))
        return dict(assignment(part) for part in parts if part)
    except InputError as error:
        raise InputError(f"--set {error}.") from None


def _dotted(changes: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """TOML reads `training.steps = 5` as a table within a table."""
    for name, value in changes.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{key}", each) for key, each in _dotted(value))
        else:
            yield name, value
