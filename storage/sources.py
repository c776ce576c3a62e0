"""The user's own files, which enter the store by content."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ultracker.model.errors import InputError
from ultracker.storage.digests import digest_file, digest_json, stamp
from ultracker.storage.layout import Store, read_json

QUIET_SECONDS = 2  # a file written more recently than this may still be growing


@dataclass(frozen=True)
class Source:
    """A movie, a weights file or a data set. Only its digest enters a key."""

    path: Path
    digest: str
    stamps: str  # of its files, when they were hashed
    memo: Path | None = None  # for a data set: the record that lists its files, often very many

    def check_unchanged(self) -> None:
        """Called before each commit, so that nothing is stored under another content's key."""
        files = map(Path, read_json(self.memo).get("files", [])) if self.memo else [self.path]
        try:
            unchanged = _stamps(list(files)) == self.stamps
        except FileNotFoundError:
            unchanged = False
        if not unchanged:
            raise InputError(
                f"{self.path} changed while it was being read. If it is still being copied or"
                " downloaded, run again when that has finished."
            )


def identify(store: Store, path: Path, files: Sequence[Path] = ()) -> Source:
    """Hashes the file `path`, or the `files` that it stands for, unless that is remembered."""
    path = path.absolute()
    members = [file.absolute() for file in files] or [path]
    listed = [str(file) for file in members]
    memo = store.root / "sources" / digest_json(listed)
    stamps = _stamps(members)
    known = read_json(memo)
    if known.get("stamps") != stamps or "digest" not in known:
        digest = _digest_together(members) if files else digest_file(path)
        age = time.time() - max(file.stat().st_ctime for file in members)
        time.sleep(min(QUIET_SECONDS, max(0, QUIET_SECONDS - age)))
        # If the files changed meanwhile, these stamps are old and will never match again.
        known = {"files": listed, "stamps": stamps, "digest": digest}
        store.write_json(memo, known)
    source = Source(path, known["digest"], stamps, memo if files else None)
    source.check_unchanged()
    return source


def _digest_together(files: Sequence[Path]) -> str:
    # The common folder's own name counts, as it can be the name of a sequence.
    base = Path(os.path.commonpath([file.parent for file in files])).parent
    return digest_json([[str(file.relative_to(base)), digest_file(file)] for file in files])


def _stamps(paths: Sequence[Path]) -> str:
    return digest_json([stamp(path) for path in paths])
