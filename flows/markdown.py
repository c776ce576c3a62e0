"""Markdown for Prefect's artifacts, in which a user's file names stay text."""

import base64
import mimetypes
import re
from collections.abc import Iterable, Sequence
from pathlib import Path


def literal(text: object) -> str:
    """A code span: the one place where Markdown makes no link, picture or HTML of anything."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    # A bar would end a table's cell, and escaping it is ambiguous after a backslash.
    return f"{fence} {line.replace('|', '¦')} {fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines)


def pictures(folder: Path) -> str:
    """The folder's pictures, inline, as the UI drops links to files."""
    paths = sorted([*folder.glob("*.png"), *folder.glob("*.jpg")])
    return "\n\n".join(
        f"![{path.stem}](data:{mimetypes.types_map[path.suffix]};base64,"
        f"{base64.b64encode(path.read_bytes()).decode()})"
        for path in paths
    )


def _cell(value: object) -> str:
    if value is None:
        return "n/a"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
