"""`KEY=VALUE`, as settings are typed on the command line and in a form."""

import json
import re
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


def assignments(text: str) -> dict[str, Any]:
    """Any number of them, with spaces, commas or new lines between."""
    try:
        parts = re.split(r"[\s,;]+(?=[\w.]+\s*=)", text.strip().rstrip(",;"))
        return dict(assignment(part) for part in parts if part)
    except InputError as error:
        raise InputError(f"--set {error}.") from None
