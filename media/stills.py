"""A clip that is kept as images: a folder of frames, a TIFF stack, or a folder of stacks."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Self, cast

import cv2
import numpy as np

from ultracker.media.facts import Decoded, Facts, Numbered, check_size
from ultracker.media.files import STACK_SUFFIXES
from ultracker.media.folders import list_images, read_image, to_rgb
from ultracker.media.images import Size, fit, size_of
from ultracker.media.moments import Moment
from ultracker.model.errors import InputError
from ultracker.runtime.levels import Levels

CONTAINER = "folder"
FPS = 30.0  # images have no clock; this is the rate of most tracking benchmarks
_BATCH_BYTES = 64 << 20  # OpenCV finds a page by walking the stack, so pages are read in batches
_FEWEST_LEVELS = 24


class Stills:
    """Frames from image files, each page of each in turn, as 8-bit RGB of one size."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._files, self._pages = files, count_pages(files)
        count = sum(self._pages)
        self._first = next(self._readers(0))[1]()
        self.facts = Facts(
            *size_of(self._first), FPS, count / FPS, count, "images", CONTAINER, True
        )
        self._levels = Levels.fit(self._first)
        if self._first.dtype != np.uint8:
            middle = Levels.fit(next(self._readers(count // 2))[1]())
            darkest, brightest = self._levels(np.array([middle.low, middle.high])).tolist()
            if brightest - darkest < _FEWEST_LEVELS:  # the clip opens with the shutter closed, say
                self._levels = middle

    @classmethod
    def at(cls, path: Path) -> Self:
        """The frames in a folder, or in one stack."""
        if not path.is_dir():
            if (stack := cls([path])).facts.frames == 1:
                raise InputError(f"{path} is an image, not a video.")
            return stack
        if files := list_images(path):
            return cls(files)
        below = next((child for child in sorted(path.glob("*/")) if list_images(child)), None)
        hint = f" Did you mean {below}?" if below else ""
        raise InputError(f"{path} holds no frames (such as .jpg or .png files).{hint}")

    def decode_from(self, moment: Moment) -> Iterator[Numbered]:
        """Frames from `moment` or just before."""
        wanted = moment if isinstance(moment, int) else int(moment.total_seconds() * FPS)
        start = min(wanted, sum(self._pages) - 1)
        for index, (file, read) in enumerate(self._readers(start), start):
            yield index, Decoded(round(index / FPS, 6), partial(self._picture, file, read))

    def _readers(self, start: int) -> Iterator[tuple[Path, Callable[[], np.ndarray]]]:
        for file, pages, stop in zip(
            self._files, self._pages, accumulate(self._pages), strict=True
        ):
            if stop > start and pages == 1:
                yield file, partial(read_image, file)
            elif stop > start:
                for page in _read_pages(file, max(0, start - (stop - pages)), pages):
                    yield file, partial(to_rgb, page)

    def _picture(self, file: Path, read: Callable[[], np.ndarray]) -> np.ndarray:
        image = read()
        # A stray picture is more likely than a camera that changed.
        if size_of(image) != self.facts.size or image.dtype != self._first.dtype:
            found, first = (f"{a.shape[1]}x{a.shape[0]} of {a.dtype}" for a in (image, self._first))
            raise InputError(f"{file} is {found}, but the first frame is {first}.")
        image = self._levels(image)
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image


def decode(
    path: Path, facts: Facts, size: Size, *, start_seconds: float = 0, allow_truncated: bool = False
) -> Iterator[Decoded]:
    """Frames fitted to `size`, from `start_seconds` or just before, as a video's decoder gives."""

    def fitted(frame: Decoded) -> np.ndarray:
        return fit(frame.image(), size)

    for _, frame in Stills.at(path).decode_from(int(start_seconds * FPS)):
        yield Decoded(frame.seconds, partial(fitted, frame))


def count_pages(files: Sequence[Path]) -> list[int]:
    """How many frames each file holds."""

    def count(file: Path) -> int:
        # Opening every file would be slow, and an animated PNG or WebP comes alone.
        if file.suffix.lower() not in STACK_SUFFIXES and len(files) > 1:
            return 1
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # warns of each odd tag
        pages = cv2.imcount(_name(file)) if file.is_file() else 1
        # A second page of another size is a thumbnail, or the next level of a pyramid.
        return pages if pages > 1 and len({*map(size_of, _read_pages(file, 0, 2))}) == 1 else 1

    return [count(file) for file in files]


def _read_pages(path: Path, start: int, stop: int) -> Iterator[np.ndarray]:
    batch = 1
    while start < stop:
        count = min(batch, stop - start)
        try:
            _, pages = cv2.imreadmulti(_name(path), start, count, flags=cv2.IMREAD_UNCHANGED)
        except cv2.error:
            pages = ()
        if not pages:
            raise InputError(f"{path} is damaged or truncated at page {start + 1}.")
        check_size(path, size_of(pages[0]))
        yield from pages
        start, batch = start + len(pages), max(1, _BATCH_BYTES // pages[0].nbytes)


def _name(path: Path) -> str:
    """OpenCV takes a name that is not Unicode only as bytes, which its types leave out."""
    return cast(str, os.fsencode(path))
