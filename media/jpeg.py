"""Frames as they are stored."""

import cv2
import numpy as np


def to_jpeg(image: np.ndarray, quality: int = 90) -> bytes:
    """An RGB (H, W, 3) or grey (H, W) image as a JPEG file."""
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def from_jpeg(buffer: bytes | np.ndarray) -> np.ndarray:
    """A stored frame as RGB (H, W, 3)."""
    image = cv2.imdecode(np.frombuffer(buffer, np.uint8), cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise ValueError("The bytes are not a JPEG file.")
    return image
