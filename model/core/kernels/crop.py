"""`Frames.crop` in one kernel, where torch launches forty."""

import torch
import triton
import triton.language as tl
from torch import Tensor

_PIXELS_AT_ONCE = 256


def crop(
    pixels: Tensor,
    offsets: Tensor,
    sizes: Tensor,
    windows: Tensor,
    side: int,
    angles: Tensor | None,
) -> Tensor:
    """(N * K, side, side, 3) crops, from the fields of N `Frames` and (N, K, 4) windows."""
    count, each = windows.shape[:2]
    crops = windows.new_empty(count * each, side, side, 3)
    tables = (None if t is None else t.contiguous() for t in (offsets, sizes, windows, angles))
    with torch.cuda.device_of(crops):
        grid = len(crops), triton.cdiv(side * side, _PIXELS_AT_ONCE)
        _crop[grid](crops, pixels, *tables, each, side, _PIXELS_AT_ONCE)
    return crops


@triton.jit
def _crop(
    crops: tl.tensor,
    pixels: tl.tensor,
    offsets: tl.tensor,
    sizes: tl.tensor,
    windows: tl.tensor,
    angles: tl.tensor,
    EACH: tl.constexpr,
    SIDE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    index = tl.program_id(0).to(tl.int64)
    frame, window = index // EACH, windows + 4 * index
    at = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    w, h = tl.load(window + 2), tl.load(window + 3)
    x, y = w * ((at % SIDE + 0.5) / SIDE - 0.5), h * ((at // SIDE + 0.5) / SIDE - 0.5)
    if angles is not None:
        angle = tl.load(angles + index)
        x, y = tl.cos(angle) * x - tl.sin(angle) * y, tl.sin(angle) * x + tl.cos(angle) * y
    width, height = tl.load(sizes + 2 * frame), tl.load(sizes + 2 * frame + 1)
    width, height = width.to(tl.int32), height.to(tl.int32)
    left, right, rightness = _neighbours(x + (tl.load(window) + w / 2 - 0.5), width)
    top, bottom, lowness = _neighbours(y + (tl.load(window + 1) + h / 2 - 0.5), height)

    pixels += 3 * tl.load(offsets + frame)
    crops += 3 * (index * SIDE * SIDE + at)
    for colour in tl.static_range(3):
        upper = _between(pixels + colour, top * width, left, right, rightness)
        lower = _between(pixels + colour, bottom * width, left, right, rightness)
        tl.store(crops + colour, upper + lowness * (lower - upper), at < SIDE * SIDE)


@triton.jit
def _neighbours(position: tl.tensor, length: tl.tensor) -> tuple:  # type: ignore[type-arg]
    position = tl.minimum(tl.where(position > 0, position, 0.0), length - 1)  # NaN becomes 0
    before = position.to(tl.int32)
    return before, tl.minimum(before + 1, length - 1), position - before


@triton.jit
def _between(
    pixels: tl.tensor, row: tl.tensor, left: tl.tensor, right: tl.tensor, rightness: tl.tensor
) -> tl.tensor:
    first = tl.load(pixels + 3 * (row + left)).to(tl.float32)
    return first + rightness * (tl.load(pixels + 3 * (row + right)).to(tl.float32) - first)
