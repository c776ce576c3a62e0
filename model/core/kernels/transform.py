"""The two products of `Transform` on half-precision maps.

cuBLAS takes three times as long over them, as their odd sizes rule out its fast kernels.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional

_BLOCK = tl.constexpr(128)  # columns
_DEPTH = tl.constexpr(64)


class Products(torch.autograd.Function):
    """From (N, S, S * C) rows to the float32 (N * (band + 1), R, C) parts of their spectrum."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, down: Tensor, across: Tensor) -> Tensor:
        count, cells, width = rows.shape
        # Between the two products lie means, not sums, which could overflow float16.
        down, across = down / cells, across * cells
        half = _multiply(down, rows.contiguous(), rows.new_empty(count, len(down), width))
        ctx.save_for_backward(down, across)
        ctx.dtype, half = rows.dtype, half.view(-1, 2 * cells, width // cells)
        whole = down.new_empty(len(half), across.shape[1], half.shape[2])
        return _multiply(across.T, half, whole)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        down, across = ctx.saved_tensors
        cells, channels = down.shape[1], gradient.shape[2]
        half = gradient.new_empty(len(gradient), 2 * cells, channels, dtype=ctx.dtype)
        half = _multiply(across, gradient.contiguous(), half).view(-1, len(down), cells * channels)
        return _multiply(down.T, half, half.new_empty(len(half), cells, half.shape[2])), None, None


def _multiply(matrix: Tensor, stack: Tensor, result: Tensor) -> Tensor:
    """Fills a (B, R, C) result with an (R, K) matrix times a (B, K, C) stack.

    Their last two axes may lie either way round, and the narrower type of the two is multiplied in.
    """
    count, rows, columns = result.shape
    dtype = min(stack.dtype, result.dtype, key=lambda each: each.itemsize)
    height = 64 if rows <= 64 else 128
    padded = functional.pad(
        matrix.to(dtype), (0, -matrix.shape[1] % _DEPTH.value, 0, -rows % height)
    )
    grid = triton.cdiv(count * columns, _BLOCK.value), len(padded) // height
    with torch.cuda.device_of(result):
        _product[grid](
            *(result, padded.contiguous(), stack, count, rows, stack.shape[1], columns),
            *(*result.stride()[1:], *stack.stride()[1:], height),
        )
    return result


@triton.jit(do_not_specialize=["count"])
def _product(
    result: tl.tensor,
    matrix: tl.tensor,
    stack: tl.tensor,
    count: tl.tensor,
    R: tl.constexpr,
    K: tl.constexpr,
    C: tl.constexpr,
    RESULT_ROW: tl.constexpr,
    RESULT_COLUMN: tl.constexpr,
    STACK_ROW: tl.constexpr,
    STACK_COLUMN: tl.constexpr,
    HEIGHT: tl.constexpr,
) -> None:
    """The columns of the whole stack are counted as one series, so narrow items share a block."""
    place = (tl.program_id(0) * _BLOCK + tl.arange(0, _BLOCK))[None, :]
    item, column = (place // C).to(tl.int64), place % C
    row = (tl.program_id(1) * HEIGHT + tl.arange(0, HEIGHT))[:, None]
    matrix += row * ((K + _DEPTH - 1) // _DEPTH * _DEPTH)
    stack += item * K * C + column * STACK_COLUMN
    total = tl.zeros((HEIGHT, _BLOCK), tl.float32)
    for start in range(0, K, _DEPTH):
        depth = (start + tl.arange(0, _DEPTH))[:, None]
        factors = tl.load(matrix + depth.T)
        values = tl.load(stack + depth * STACK_ROW, (depth < K) & (item < count), 0.0)
        total = tl.dot(factors, values.to(factors.dtype), total)
    result += item * R * C + column * RESULT_COLUMN + row * RESULT_ROW
    tl.store(result, total, (row < R) & (item < count))
