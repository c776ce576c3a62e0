"""The folder of a store in which Prefect keeps its history: private, and open on one machine.

SQLite's write-ahead log lives in shared memory, so two machines would corrupt the database. When
`prefect/` is another account's, or open on another machine, `prefect-2/` serves, and so on.
"""

import fcntl
import socket
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from ultracker.model.errors import InputError
from ultracker.storage.layout import HISTORY, PRIVATE, Store

MOST_FOLDERS = 100
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True)
class History:
    folder: Path
    lease: int  # a file descriptor: other machines keep out while any process has it open


def this_machine() -> str:
    """Its name, and its kernel's: cloned machines share the first."""
    return f"{socket.gethostname()} {_BOOT_ID.read_text().strip() if _BOOT_ID.exists() else ''}"


def own_folders(store: Store) -> Iterator[Path]:
    """The history folders that this account may use, each made private as it is reached."""
    for number in range(1, MOST_FOLDERS + 1):
        folder = store.root / (HISTORY if number == 1 else f"{HISTORY}-{number}")
        folder.mkdir(PRIVATE, exist_ok=True)
        try:
            folder.chmod(PRIVATE)
        except PermissionError:
            continue
        yield folder
    raise InputError(f"No folder in {store.root} can be made private to you. Use another --store.")


@contextmanager
def leased(store: Store) -> Generator[History]:
    """The first history that no other machine has open. This machine's servers share it."""
    for folder in own_folders(store):
        with (folder / "machine").open("a+") as lease:
            with store.lock():
                granted = _take(lease)
            if granted:
                yield History(folder, lease.fileno())
                return


def _take(lease: TextIO) -> bool:
    """The file names the machine whose servers hold shared locks on it, if any do."""
    try:
        fcntl.flock(lease, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lease.seek(0)
        if lease.read() != this_machine():
            return False
    else:
        lease.truncate(0)
        lease.write(this_machine())
        lease.flush()
    fcntl.flock(lease, fcntl.LOCK_SH)
    return True
