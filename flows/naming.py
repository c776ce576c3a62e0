"""What a run is called in Prefect."""

import re
from typing import Any

from coolname.data import config

MAX_LETTERS = 200


def is_made_up(name: str) -> bool:
    """Whether Prefect drew this name, such as `amber-otter`. It keeps no note of that."""
    first, _, second = name.partition("-")
    return first in _words("adj_any") and second in _words("subj")


def as_name(title: str) -> str:
    """The UI puts names into links and Markdown."""
    return re.sub(r"[^\w .,:=+-]", "_", title)[:MAX_LETTERS]


def _words(name: str) -> set[str]:
    """One of the lists that Prefect draws from, which may be made of others."""
    entry: Any = config[name]
    own = {*entry.get("words", ()), *map("-".join, entry.get("phrases", ()))}
    return own.union(*map(_words, entry.get("lists", ())))
