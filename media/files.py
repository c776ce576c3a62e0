"""The one rule for files that users ask for: whole or absent, and never over something else."""

import os
import re
import shutil
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from functools import partial
from itertools import chain, count
from pathlib import Path

from ultracker.model.errors import InputError

STACK_SUFFIXES = frozenset({".tif", ".tiff"})
IMAGE_SUFFIXES = STACK_SUFFIXES | {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".webp"}


def check_output(path: Path, *, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse a `path` that could not, or should not, be written. Call it before long work."""
    try:
        if path.is_dir():
            raise InputError(f"The output {path} is a folder; give the name of a file.")
        if path.exists():
            _check_replacing(path, force, inputs)
        _check_writable(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def check_output_folder(
    path: Path, ours: re.Pattern[str], *, force: bool, inputs: Iterable[Path] = ()
) -> None:
    """As `check_output`. Only a folder whose files all have paths that match `ours` is replaced."""
    if not path.is_dir():
        if path.exists():
            raise InputError(f"The output {path} is a file; give the name of a folder.")
        return check_output(path, force=force)
    for needed in (*inputs, Path.cwd()):
        if needed.resolve().is_relative_to(path.resolve()):
            raise InputError(f"The output {path} holds {needed}; choose a folder of its own.")
    for file in (file for file in path.rglob("*") if not file.is_dir()):
        if not ours.fullmatch(file.relative_to(path).as_posix()):
            raise InputError(f"The output {path} holds {file}; choose a folder of its own.")
        if not force:
            raise InputError(f"{path} already exists. Pass --force to replace it.")
    _check_writable(path)


class Draft:
    """An output while it is being written, under a hidden name beside its own.

    Args:
        path: What it is to be called. It is checked now, and again before it is used.
        check: Refuses a `path` that must not be written.
    """

    def __init__(self, path: Path, check: Callable[[Path], None]) -> None:
        check(path)
        self.path, self._check = path, check
        self._target = path.resolve()  # write through a link, as `>` would
        self._target.parent.mkdir(parents=True, exist_ok=True)
        self.aside = _partial_in(self._target.parent).with_suffix(path.suffix)

    def publish(self) -> Path:
        """Give the output its name."""
        if self.path.exists():  # it may have appeared while we worked
            self._check(self.path)
            if self._target.is_dir():
                shutil.rmtree(self._target)
        self.aside.replace(self._target)
        return self.path

    def publish_partial(self) -> Path:
        """Give the output a new name that says it is not whole, such as `boxes.partial.csv`."""
        marks = chain([".partial"], (f".partial-{number}" for number in count(2)))
        names = (self.path.with_stem(self.path.stem + mark) for mark in marks)
        free = next(name for name in names if not os.path.lexists(name))
        shutil.move(self.aside, free)
        return free

    def discard(self) -> None:
        """Remove whatever has not been published."""
        if self.aside.is_dir():
            shutil.rmtree(self.aside)
        self.aside.unlink(missing_ok=True)


@contextmanager
def atomic_output(path: Path, *, force: bool, inputs: Iterable[Path] = ()) -> Generator[Path]:
    """Yield a path to write, with the same suffix, which becomes `path` if the block succeeds."""
    draft = Draft(path, partial(check_output, force=force, inputs=tuple(inputs)))
    try:
        yield draft.aside
        draft.publish()
    finally:
        draft.discard()


def _check_writable(path: Path) -> None:
    # Only trying tells: permissions, read-only mounts and a file in a folder's place differ.
    trial = _partial_in(next(folder for folder in path.resolve().parents if folder.exists()))
    trial.touch()
    trial.unlink()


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
    return folder / f".partial-{os.urandom(6).hex()}"
