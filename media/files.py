"""The one rule for files that users ask for: whole or absent, and never over something else."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ultracker.model.errors import InputError

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)


def check_output(path: Path, *, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse a `path` that could not, or should not, be written. Call it before long work."""
    try:
        if path.is_dir():
            raise InputError(f"The output {path} is a folder; give the name of a file.")
        if path.exists():
            _check_replacing(path, force, inputs)
        # Only trying tells: permissions, read-only mounts and a file in a folder's place differ.
        trial = _partial_in(next(folder for folder in path.resolve().parents if folder.exists()))
        trial.touch()
        trial.unlink()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def atomic_output(path: Path, *, force: bool, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a path to write, with the same suffix, which becomes `path` if the block succeeds."""
    inputs = tuple(inputs)
    check_output(path, force=force, inputs=inputs)
    target = path.resolve()  # write through a link, as `>` would
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = _partial_in(target.parent).with_suffix(path.suffix)
    try:
        yield partial
        if path.exists():  # it may have appeared while we worked
            _check_replacing(path, force, inputs)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _check_replacing(path: Path, force: bool, inputs: Iterable[Path]) -> None:
    for source in inputs:
        if source.exists() and path.samefile(source):
            raise InputError(f"The output {path} is also an input; choose another name.")
        if source.is_dir() and _is_frame_of(path, source):
            raise InputError(f"The output {path} is a frame of {source}; choose another name.")
    if not path.is_file():
        raise InputError(f"The output {path} is not a regular file; choose another name.")
    if not force:
        raise InputError(f"{path} already exists. Pass --force to replace it.")


def _is_frame_of(path: Path, folder: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and path.resolve().is_relative_to(folder.resolve())


def _partial_in(folder: Path) -> Path:
    return folder / f".partial-{secrets.token_hex(6)}"
