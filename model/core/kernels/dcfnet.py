"""`DCFNet` at 32 channels, in half precision, with one pass over memory for each layer.

Maps are square, and lie channels last: (N, S, S, C).
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

_C = tl.constexpr(32)  # channels
_BLOCK = tl.constexpr(128)  # cells
_STRIP = tl.constexpr(25)  # rows


class Features(torch.autograd.Function):
    """From (N, S, S, 3) crops to their features. Only the layers' parameters get gradients."""

    @staticmethod
    def forward(
        ctx: Any,
        crops: Tensor,
        mean: Tensor,
        neighbours: Tensor,
        dtype: torch.dtype,
        *parameters: Tensor,
    ) -> Tensor:
        count, side = crops.shape[:2]
        weight1, weight2 = (
            each.permute(0, 2, 3, 1).to(dtype).contiguous() for each in parameters[::2]
        )
        bias1, bias2 = parameters[1::2]
        hidden = crops.new_empty(count, side, side, _C.value, dtype=dtype)
        features = torch.empty_like(hidden)
        raw = torch.empty_like(hidden) if any(ctx.needs_input_grad) else None
        with torch.cuda.device_of(crops):
            blocks = count, triton.cdiv(side * side, _BLOCK.value)
            _first_layer[blocks](hidden, crops.contiguous(), mean, weight1, bias1, side)
            strips = count, triton.cdiv(side, _STRIP.value), triton.cdiv(side, _BLOCK.value)
            _second_layer[strips](
                features, raw, hidden, weight2, bias2, neighbours, side, num_warps=8
            )
        ctx.save_for_backward(crops, mean, neighbours, weight1, weight2, hidden, raw)
        return features

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        crops, mean, neighbours, weight1, weight2, hidden, raw = ctx.saved_tensors
        of_raw, cells = torch.empty_like(raw), raw.numel() // _C.value
        with torch.cuda.device_of(raw):
            blocks = (triton.cdiv(cells, _BLOCK.value),)
            _norm_gradient[blocks](of_raw, gradient.contiguous(), raw, neighbours, cells)
        of_hidden, *second = _gradients(of_raw, hidden, weight2, of_maps=True)
        of_hidden = torch.ops.aten.threshold_backward(of_hidden.permute(0, 2, 3, 1), hidden, 0)
        _, *first = _gradients(of_hidden, (crops - mean).to(raw.dtype), weight1, of_maps=False)
        return None, None, None, None, *first, *second


def _gradients(gradient: Tensor, maps: Tensor, weight: Tensor, *, of_maps: bool) -> list[Tensor]:
    """Of a 3x3 convolution's maps, weight and bias, in torch's order of axes."""
    tensors = (each.permute(0, 3, 1, 2) for each in (gradient, maps, weight))
    stride = padding = dilation = 1, 1
    found: list[Tensor] = torch.ops.aten.convolution_backward(
        *tensors, [_C.value], stride, padding, dilation, False, (0, 0), 1, (of_maps, True, True)
    )
    return found


@triton.jit
def _first_layer(
    hidden: tl.tensor,
    crops: tl.tensor,
    mean: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    SIDE: tl.constexpr,
) -> None:
    """The 27 values around each cell, less the mean colour, times the weights."""
    first = tl.program_id(0).to(tl.int64) * SIDE * SIDE
    at = (tl.program_id(1) * _BLOCK + tl.arange(0, _BLOCK))[:, None]
    tap, out = tl.arange(0, 32)[None, :], tl.arange(0, _C)[None, :]
    down, across, colour = tap // 9 - 1, tap // 3 % 3 - 1, tap % 3
    step = down * SIDE + across
    inside = _within(at % SIDE + across, SIDE) & _within(at + step, SIDE * SIDE) & (tap < 27)
    red, green, blue = tl.load(mean), tl.load(mean + 1), tl.load(mean + 2)
    usual = tl.where(colour == 0, red, tl.where(colour == 1, green, blue))
    patches = tl.load(crops + 3 * first + 3 * at + (3 * step + colour), inside, usual) - usual
    weights = tl.load(weight + 27 * out + tap.T, tap.T < 27, 0.0)
    total = tl.dot(patches.to(weights.dtype), weights) + tl.load(bias + out)
    total = tl.maximum(total, 0.0, propagate_nan=tl.PropagateNan.ALL)
    tl.store(hidden + _C * first + _C * at + out, total, at < SIDE * SIDE)


@triton.jit
def _second_layer(
    features: tl.tensor,
    raw: tl.tensor,
    hidden: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    neighbours: tl.tensor,
    SIDE: tl.constexpr,
) -> None:
    """Walks down a strip of rows. Each row that is read adds to three rows of the result."""
    top = tl.program_id(1) * _STRIP
    x = (tl.program_id(2) * _BLOCK + tl.arange(0, _BLOCK))[:, None]
    channel = tl.arange(0, _C)[None, :]
    first = tl.program_id(0).to(tl.int64) * SIDE * SIDE * _C + channel
    weight += 9 * _C * channel + channel.T
    taps = [tl.load(weight + _C * tap) for tap in (0, 1, 2, 3, 4, 5, 6, 7, 8)]
    band = _band(neighbours, hidden.dtype.element_ty)
    blank = tl.zeros((_BLOCK, _C), tl.float32) + tl.load(bias + channel)
    above, level = blank, blank
    for step in range(_STRIP + 2):
        at, below = (top + step - 1) * SIDE + x, blank
        for across in tl.static_range(3):
            inside = _within(x + across - 1, SIDE) & _within(at + across - 1, SIDE * SIDE)
            row = tl.load(hidden + first + _C * (at + across - 1), inside, 0.0)
            below = tl.dot(row, taps[across], below)
            level = tl.dot(row, taps[3 + across], level)
            above = tl.dot(row, taps[6 + across], above)
        done = at - SIDE
        wanted = (x < SIDE) & (done >= top * SIDE) & (done < SIDE * SIDE)
        root = tl.rsqrt(1 + _banded(above * above, band))
        tl.store(features + first + _C * done, above * root * tl.sqrt(root), wanted)
        if raw is not None:
            tl.store(raw + first + _C * done, above, wanted)
        above, level = level, below


@triton.jit
def _norm_gradient(
    of_raw: tl.tensor, gradient: tl.tensor, raw: tl.tensor, neighbours: tl.tensor, cells: tl.tensor
) -> None:
    """`ResponseNorm.backward`."""
    cell = (tl.program_id(0).to(tl.int64) * _BLOCK + tl.arange(0, _BLOCK))[:, None]
    at, inside = _C * cell + tl.arange(0, _C)[None, :], cell < cells
    band = _band(neighbours, raw.dtype.element_ty)
    values = tl.load(raw + at, inside, 0.0).to(tl.float32)
    root = tl.rsqrt(1 + _banded(values * values, band))
    direct = root * tl.sqrt(root) * tl.load(gradient + at, inside, 0.0)
    shared = _banded(direct * values * root * root, band)
    tl.store(of_raw + at, direct - 1.5 * values * shared, inside)


@triton.jit
def _band(neighbours: tl.tensor, dtype: tl.constexpr) -> tl.tensor:
    """Scaled up by as much as `_banded` scales its values down: squares overflow float16."""
    channel = tl.arange(0, _C)
    return (tl.load(neighbours + _C * channel[:, None] + channel[None, :]) * 65536).to(dtype)


@triton.jit
def _banded(values: tl.tensor, band: tl.tensor) -> tl.tensor:
    return tl.dot((values * (1 / 65536)).to(band.dtype), band)


@triton.jit
def _within(place: tl.tensor, LENGTH: tl.constexpr) -> tl.tensor:
    return place.to(tl.uint32) < LENGTH  # a negative place wraps round to a large one
