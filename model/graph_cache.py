"""Whole-tracker graphs, each built once and kept in the user's cache folder."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import ultracker.runtime

_KEPT = 64
"""Graphs. Beyond that, those that were built longest ago are removed."""


def cached_graph(description: bytes, build: Callable[[], bytes | None]) -> bytes | None:
    """What `build` gives. It is called once for each description and version of the source."""
    key = hashlib.sha256(_source_digest() + description).hexdigest()
    home = os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()
    file = Path(home, "ultracker", f"{key}.onnx")
    if graph := _read(file):
        return graph

    from filelock import FileLock

    try:
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        lock = FileLock(file.with_name("lock")).acquire()
    except OSError:  # a read-only home costs time, and nothing else
        return build()
    with lock:
        if not (graph := _read(file)) and (graph := build()):
            with suppress(OSError):
                _write(file, graph)
    return graph


def _read(file: Path) -> bytes | None:
    with suppress(OSError):
        return file.read_bytes()
    return None


def _write(file: Path, graph: bytes) -> None:
    with (partial := file.with_name("partial")).open("wb") as stream:
        stream.write(graph)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(file)
    for old in sorted(file.parent.glob("*.onnx"), key=os.path.getmtime)[:-_KEPT]:
        old.unlink()


@cache
def _source_digest() -> bytes:
    folders = Path(__file__).parent, Path(ultracker.runtime.__file__).parent
    files = (file for folder in folders for file in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).digest()
