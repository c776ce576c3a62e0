"""Content digests, and the cheap stamps that say when a file needs hashing again."""

import hashlib
import json
from pathlib import Path
from typing import Any

LENGTH = 24  # hexadecimal digits: 96 bits, short enough to read in a path


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:LENGTH]


def digest_json(value: Any) -> str:
    """The same for equal JSON values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:LENGTH]


def stamp(path: Path) -> str:
    """Changes with every write: a program can set a file's mtime back, but not its ctime."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
