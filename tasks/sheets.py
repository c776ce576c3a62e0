"""Sheets of frames, and plots, that stay legible at the 584 pixels that Prefect's UI gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ultracker.media.draw import PALETTE, Colour
from ultracker.media.images import resize
from ultracker.media.jpeg import to_jpeg

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH = 876  # one and a half times that, for screens with fine pixels
GAP, LINE, STROKE = 6, 30, 3  # between cells; of text; of a box
BLACK, WHITE = (0, 0, 0), (255, 255, 255)
_FONT = cv2.FONT_HERSHEY_DUPLEX, 0.62


@dataclass(frozen=True)
class Mark:
    """A box on a frame, in that frame's pixels."""

    box: ArrayLike
    colour: Colour = PALETTE[0]
    label: str = ""


@dataclass(frozen=True)
class Cell:
    image: np.ndarray
    caption: str
    marks: Sequence[Mark] = ()


def save_sheet(
    path: Path, cells: Sequence[Cell], *, columns: int, legend: Mapping[str, Colour] | None = None
) -> None:
    """A JPEG of captioned cells, each shaped like the first but no higher than wide."""
    width = (WIDTH + GAP) // columns - GAP
    height = round(width * min(1, cells[0].image.shape[0] / cells[0].image.shape[1]))
    rows, top = -(-len(cells) // columns), LINE + GAP if legend else 0
    sheet = np.full((top + rows * (height + LINE + GAP), WIDTH, 3), 255, np.uint8)
    left = 0
    for text, colour in (legend or {}).items():
        cv2.rectangle(sheet, (left + 2, 6), (left + 24, LINE - 6), colour, -1)
        left += 56 + _write(sheet, text, left + 28, 0)
    for index, cell in enumerate(cells):
        x, y = index % columns * (width + GAP), top + index // columns * (height + LINE + GAP)
        _write(sheet, cell.caption, x, y)
        picture = _marked(cell, width, max(1, height))
        sheet[y + LINE :, x:][: picture.shape[0], : picture.shape[1]] = picture
    path.write_bytes(to_jpeg(sheet, 85))


def figure(height_inches: float = 2.4) -> Figure:
    """Its 10-point text is about as large as the page's."""
    from matplotlib.figure import Figure

    return Figure(figsize=(WIDTH / 150, height_inches), dpi=150, layout="constrained")


def spread_over(values: np.ndarray, count: int) -> list[int]:
    """At most `count` of `values`, evenly spaced."""
    count = min(count, len(values))
    return [int(values[(2 * index + 1) * len(values) // (2 * count)]) for index in range(count)]


def _marked(cell: Cell, width: int, height: int) -> np.ndarray:
    """Scaled first and marked then, so that lines and labels keep their size."""
    rows, columns = cell.image.shape[:2]
    scale = min(width / columns, height / rows)
    picture = resize(cell.image, (max(1, int(columns * scale)), max(1, int(rows * scale)))).copy()
    boxes = [(scale * np.asarray(mark.box)).round().astype(int).tolist() for mark in cell.marks]
    for (x, y, w, h), mark in zip(boxes, cell.marks, strict=True):
        cv2.rectangle(picture, (x, y), (x + w, y + h), BLACK, STROKE + 2)
        cv2.rectangle(picture, (x, y), (x + w, y + h), mark.colour, STROKE - 1)
    for (x, y, _, _), mark in zip(boxes, cell.marks, strict=True):
        if mark.label:
            _write(picture, mark.label, max(0, x - STROKE), max(0, y - LINE + 4), mark.colour)
    return picture


def _write(image: np.ndarray, text: str, x: int, y: int, ground: Colour = WHITE) -> int:
    """In the line whose top left corner is given. Returns the text's width."""
    width = cv2.getTextSize(text, *_FONT, 1)[0][0]
    cv2.rectangle(image, (x, y + 4), (x + width + 5, y + LINE - 3), ground, -1)
    cv2.putText(image, text, (x + 3, y + LINE - 8), *_FONT, BLACK, 1, cv2.LINE_AA)
    return int(width)
