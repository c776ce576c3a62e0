"""What is known of a video before it is decoded, and the limits on it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ultracker.media.images import Size
from ultracker.model.errors import InputError

MAX_SIDE = 16384
MAX_PIXELS = 8192 * 8192
MAX_HOURS = 12


@dataclass(frozen=True)
class Facts:
    """A video as a player shows it: upright, with square pixels."""

    width: int
    height: int
    fps: float
    seconds: float | None  # None where the header does not say
    frames: int | None  # an estimate: only decoding gives the count
    codec: str
    container: str
    seekable: bool  # whether a seek lands on exactly the frames that reading in order gives
    rotated: bool = False  # or mirrored, by a tag
    interlaced: bool = False
    hdr: bool = False

    @property
    def size(self) -> Size:
        """Width and height."""
        return self.width, self.height


class Decoded(NamedTuple):
    """What a decoder yields. Making the image is left to the caller: on any thread, or never."""

    seconds: float  # since the first frame; never decreasing
    image: Callable[[], np.ndarray]


Numbered = tuple[int, Decoded]


class Frame(NamedTuple):
    """One frame: its 0-based number, its time since the first, and its RGB (H, W, 3) pixels."""

    index: int  # type: ignore[assignment]
    seconds: float
    image: np.ndarray

    @classmethod
    def of(cls, numbered: Numbered) -> Frame:
        """A decoded frame with its number, its picture made."""
        index, frame = numbered
        return cls(index, frame.seconds, frame.image())


def check_size(path: Path | str, size: Size) -> None:
    """Refuse frames too large to hold."""
    if max(size) > MAX_SIDE or size[0] * size[1] > MAX_PIXELS:
        raise InputError(
            f"{path} has frames of {size[0]}x{size[1]}, past the limit of {MAX_SIDE} pixels a side"
            f" and {MAX_PIXELS // 10**6} megapixels. Scale it down first."
        )


def check_length(path: Path | str, seconds: float) -> None:
    """Refuse a film too long to store."""
    if seconds > MAX_HOURS * 3600:
        raise InputError(
            f"{path} lasts {seconds / 3600:.1f} hours, past the limit of {MAX_HOURS}."
            " Split it into parts."
        )
