"""Checking the frames and boxes that users hand to a tracker."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ultracker.model.errors import InputError
from ultracker.model.frames import Image

Box = tuple[float, float, float, float]
"""x, y, w, h in pixels, from the frame's top left corner at (0, 0)."""

MIN_FRAME_SIDE = 8
MAX_BOX_OVER_FRAME = 10


def as_image(frame: Any) -> Image:
    """An RGB or grey uint8 array, or a PIL image, as an (H, W, 3) array."""
    converts = hasattr(frame, "convert") and frame.mode != "RGB"
    image = np.asarray(frame.convert("RGB") if converts else frame)
    if image.ndim == 2:
        image = image[..., None]
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] not in (1, 3, 4):
        raise InputError(
            "A frame must be a PIL image or a uint8 array of shape (H, W), (H, W, 3) or "
            f"(H, W, 4); got {type(frame).__name__} of {image.dtype} with shape {image.shape}."
        )
    if min(image.shape[:2]) < MIN_FRAME_SIDE:
        raise InputError(
            f"A frame of {image.shape[1]}x{image.shape[0]} pixels is too small to track in: "
            f"each side needs at least {MIN_FRAME_SIDE}."
        )
    if image.shape[2] == 3 and image.strides[1:] == (3, 1):
        return image
    # A plane at a time: NumPy takes five times as long to copy a pixel at a time.
    return np.stack([image[..., plane % image.shape[2]] for plane in range(3)], -1)


def as_box(box: ArrayLike | Sequence[float], image: Image) -> Box:
    """A box that can be tracked in `image`."""
    try:
        x, y, w, h = (float(value) for value in np.asarray(box))
    except (TypeError, ValueError):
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
