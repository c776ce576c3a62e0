"""Checking the frames and boxes that users hand to a tracker."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ultracker.runtime.errors import InputError

Box = tuple[float, float, float, float]
"""x, y, w, h in pixels, from the frame's top left corner at (0, 0)."""

MIN_FRAME_SIDE = 8
MAX_BOX_OVER_FRAME = 10
_DEEP_TYPES = (np.uint16, np.int16, np.int32, np.uint32, np.float16, np.float32, np.float64)
_PLAIN_MODES = ("RGB", "RGBA", "L", "I", "F")


class Picture(NamedTuple):
    """A frame as it lies in memory."""

    pixels: NDArray[np.uint8]
    """(H, W, C), contiguous."""
    channels: tuple[int, int, int]
    """Which of the C are red, green and blue."""

    @classmethod
    def of(cls, image: NDArray[np.uint8], *, bgr: bool = False) -> Picture:
        """An (H, W, C) image, read in place if it is contiguous or has its channels reversed."""
        depth = image.shape[2]
        red, green, blue = (0, 0, 0) if depth == 1 else (2, 1, 0) if bgr else (0, 1, 2)
        if image.strides[2] < 0:
            image, (red, green, blue) = (
                image[..., ::-1],
                (depth - 1 - c for c in (red, green, blue)),
            )
        return cls(np.ascontiguousarray(image), (red, green, blue))

    def rgb(self) -> NDArray[np.uint8]:
        """(H, W, 3), copied only if it has another layout."""
        if self.channels == (0, 1, 2) and self.pixels.shape[2] == 3:
            return self.pixels
        # A plane at a time: NumPy takes five times as long to copy a pixel at a time.
        return np.stack([self.pixels[..., plane] for plane in self.channels], -1)


def as_image(frame: Any) -> NDArray[Any]:
    """An array or a PIL image, of 8 bits or more, as an (H, W, C) array."""
    converts = hasattr(frame, "convert") and frame.mode.partition(";")[0] not in _PLAIN_MODES
    image = np.asarray(frame.convert("RGB") if converts else frame)
    if image.ndim == 2:
        image = image[..., None]
    known = image.dtype == np.uint8 or image.dtype.type in _DEEP_TYPES
    if not known or image.ndim != 3 or image.shape[2] not in (1, 3, 4):
        raise InputError(
            "A frame must be a PIL image, or an array of shape (H, W), (H, W, 3) or (H, W, 4) that "
            "holds uint8, 16-bit, 32-bit or float values; "
            f"got {type(frame).__name__} of {image.dtype} with shape {image.shape}."
        )
    if min(image.shape[:2]) < MIN_FRAME_SIDE:
        raise InputError(
            f"A frame of {image.shape[1]}x{image.shape[0]} pixels is too small to track in: "
            f"each side needs at least {MIN_FRAME_SIDE}."
        )
    return image


def as_box(box: ArrayLike, image: NDArray[Any]) -> Box:
    """A box that can be tracked in `image`."""
    try:
        x, y, w, h = (float(value) for value in np.asarray(box))
    except TypeError, ValueError:
        raise InputError(f"A box is four numbers x, y, w, h; got {box!r}.") from None
    height, width = image.shape[:2]
    named = f"The box {x:g},{y:g},{w:g},{h:g}"
    if not np.isfinite([x, y, w, h]).all():
        raise InputError(f"{named} has a value that is not a finite number.")
    if min(w, h) < 1:
        raise InputError(f"{named} needs a width and a height of at least 1 pixel.")
    if min(x + w, width) - max(x, 0) < 1 or min(y + h, height) - max(y, 0) < 1:
        raise InputError(f"{named} has less than a pixel inside the {width}x{height} frame.")
    if max(w / width, h / height) > MAX_BOX_OVER_FRAME:
        raise InputError(f"{named} is over {MAX_BOX_OVER_FRAME} times the {width}x{height} frame.")
    return x, y, w, h
