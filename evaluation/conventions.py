"""Noticing boxes written as something other than x,y,w,h in pixels, which would score as nonsense.

A run starts from the truth, so its first row shows how it writes a box.
"""

from pathlib import Path

import numpy as np

from ultracker.evaluation.boxfile import shifted
from ultracker.evaluation.regions import as_boxes, has_area
from ultracker.evaluation.targets import Target
from ultracker.model.errors import InputError

SAME_PIXELS = 1.5  # rounding, and a first pixel that is 0 in one file and 1 in the other
DIFFERENT_PIXELS = 3.0
LARGEST_FRACTION = 1.5  # a box may hang over the frame's edge
_REORDER = "Write x,y,w,h, with x,y the top left corner"


def check(path: Path, regions: np.ndarray, target: Target) -> None:
    """Refuse the `regions` of the result at `path` if they or the truth are written otherwise."""
    files = path, target.truth_file
    written = [shifted(each, target.origin) for each in (regions, target.truth)]
    for file, rows in zip(files, written, strict=True):
        sized = rows[has_area(rows)]
        if len(sized) and np.abs(sized).max() <= LARGEST_FRACTION:
            raise InputError(
                f"{file} has normalised boxes: its numbers are fractions of the frame's size."
                f" {_REORDER}, in pixels."
            )
    firsts = [as_boxes(rows)[target.start] for rows in written]
    if np.abs(firsts[0] - firsts[1]).max() <= DIFFERENT_PIXELS:
        return
    for file, other, row, box in zip(files, files[::-1], firsts, firsts[::-1], strict=True):
        for convention, (expected, header) in _other_ways(box).items():
            if np.abs(row - expected).max() <= SAME_PIXELS:
                raise InputError(
                    f"{file} starts with the first box of {other}, but written as {convention}."
                    f" {_REORDER}, or put the header {header} above its rows."
                )


def _other_ways(box: np.ndarray) -> dict[str, tuple[list[float], str]]:
    """`box` in each other convention, and the header under which that is read rightly."""
    x, y, w, h = box.tolist()
    return {
        "two corners (xyxy)": ([x, y, x + w, y + h], "x1,y1,x2,y2"),
        "two corners, y first (yxyx)": ([y, x, y + h, x + w], "y1,x1,y2,x2"),
        "two ranges (xxyy)": ([x, x + w, y, y + h], "x1,x2,y1,y2"),
        "a centre and a size (cxcywh)": ([x + w / 2, y + h / 2, w, h], "cx,cy,w,h"),
        "a centre and a size, y first (cycxhw)": ([y + h / 2, x + w / 2, h, w], "cy,cx,h,w"),
        "a corner and a size, y first (yxhw)": ([y, x, h, w], "y,x,h,w"),
    }
