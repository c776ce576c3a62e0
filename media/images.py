"""Sizes of images. A size is (width, height).

OpenCV is slow to import, and `track` seldom needs it, so it waits until an image must change.
"""

import numpy as np

Size = tuple[int, int]


def size_of(image: np.ndarray) -> Size:
    """The size of an (H, W, ...) image."""
    return image.shape[1], image.shape[0]


def shrunk(size: Size, longest: int) -> Size:
    """`size` with its longest side brought down to `longest`; never enlarged."""
    return _scaled(size, min(1, longest / max(size)))


def within(size: Size, bounds: Size) -> Size:
    """The largest size with the shape of `size` inside `bounds`; near shapes fill them."""
    ratios = bounds[0] / size[0], bounds[1] / size[1]
    return bounds if max(ratios) < 1.03 * min(ratios) else _scaled(size, min(ratios))


def resize(image: np.ndarray, size: Size) -> np.ndarray:
    """`image` at `size`, without aliasing."""
    if size == size_of(image):
        return image
    import cv2

    smaller = size[0] < image.shape[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if smaller else cv2.INTER_LINEAR)


def fit(image: np.ndarray, size: Size) -> np.ndarray:
    """`image` at `size` as a player would show it: undistorted, between black bars if need be."""
    image = resize(image, within(size_of(image), size))
    wide, tall = size[0] - image.shape[1], size[1] - image.shape[0]
    if not wide and not tall:
        return image
    import cv2

    bars = tall // 2, tall - tall // 2, wide // 2, wide - wide // 2
    return cv2.copyMakeBorder(image, *bars, cv2.BORDER_CONSTANT)


def _scaled(size: Size, factor: float) -> Size:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))
