"""Pictures for people: boxes on a frame, and many frames on one sheet."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ultracker.media.images import fit

Colour = tuple[int, int, int]

PALETTE: tuple[Colour, ...] = (
    (255, 214, 0),
    (0, 200, 255),
    (255, 70, 130),
    (80, 230, 100),
    (255, 130, 30),
    (180, 130, 255),
)


def draw_boxes(
    image: np.ndarray,
    boxes: ArrayLike,
    *,
    colours: Sequence[Colour] | None = None,
    labels: Sequence[str] | None = None,
    thickness: int | None = None,
) -> np.ndarray:
    """A copy of `image` with (N, 4) `boxes` on it. Colours repeat; a NaN box is left out."""
    canvas = image.copy()
    colours = colours or PALETTE
    thickness = thickness or max(1, round(max(image.shape[:2]) / 320))
    for index, box in enumerate(np.reshape(boxes, (-1, 4)).astype(float)):
        if not np.isfinite(box).all():
            continue
        corners = np.concatenate([box[:2], box[:2] + box[2:] - 1]).clip(-30000, 30000)
        left, top, right, bottom = (round(value) for value in corners)
        colour = colours[index % len(colours)]
        cv2.rectangle(canvas, (left, top), (right, bottom), colour, thickness)
        if labels:
            _draw_label(canvas, labels[index], (left, top), colour, 0.2 + 0.15 * thickness)
    return canvas


def _draw_label(
    canvas: np.ndarray, text: str, corner: tuple[int, int], colour: Colour, scale: float
) -> None:
    """Black on `colour`, which reads on any scene: above `corner`, but within the frame."""
    font = cv2.FONT_HERSHEY_SIMPLEX
    (width, height), descent = cv2.getTextSize(text, font, scale, 1)
    left = max(0, min(corner[0], canvas.shape[1] - width))
    bottom = max(corner[1], height + descent)
    cv2.rectangle(canvas, (left, bottom - height - descent), (left + width, bottom), colour, -1)
    cv2.putText(canvas, text, (left, bottom - descent), font, scale, (0, 0, 0), 1, cv2.LINE_AA)


def contact_sheet(
    images: Sequence[np.ndarray], *, columns: int = 6, width: int = 160
) -> np.ndarray:
    """One or more images in a grid of cells `width` wide, shaped like the first image."""
    height = max(1, round(width * images[0].shape[0] / images[0].shape[1]))
    columns = min(columns, len(images))
    rows = -(-len(images) // columns)
    gap = 2
    sheet = np.full((rows, height + gap, columns, width + gap, 3), 255, np.uint8)
    for index, image in enumerate(images):
        sheet[index // columns, :height, index % columns, :width] = fit(image, (width, height))
    return sheet.reshape(rows * (height + gap), -1, 3)[:-gap, :-gap].copy()
