"""The Muon optimiser (Jordan et al., 2024): momentum, with each move made near orthogonal.

Torch's own always works in bfloat16, which most CPUs do slowly, and cannot read its rate from a
tensor, as a CUDA graph needs.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from ultracker.model.core.devices import is_fast_in_bfloat16

_MOMENTUM = 0.9
_POLYNOMIAL, _ITERATIONS = (3.4445, -4.775, 2.0315), 5
_ADAM_RMS = 0.2  # the usual size of Adam's moves, so that both can share one rate


class Muon:
    """For channels-last convolution kernels, each taken as a matrix with a row an output."""

    def __init__(self, kernels: Sequence[Tensor], rate: Tensor, decay: float) -> None:
        self.kernels, self.rate, self.decay = kernels, rate, decay
        self.momenta = [torch.zeros_like(_as_matrix(kernel)) for kernel in kernels]
        self.dtype = torch.bfloat16 if is_fast_in_bfloat16(rate.device) else torch.float32

    @torch.no_grad()
    def step(self) -> None:
        for kernel, momentum in zip(self.kernels, self.momenta, strict=True):
            assert kernel.grad is not None
            matrix, gradient = _as_matrix(kernel), _as_matrix(kernel.grad)
            ahead = gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
            length = _ADAM_RMS * max(matrix.shape) ** 0.5
            move = (self.decay * matrix).add_(_orthogonalised(ahead.to(self.dtype)), alpha=length)
            matrix.addcmul_(move, self.rate, value=-1)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """With its singular values driven towards 1, by Newton-Schulz iterations."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _POLYNOMIAL
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix


def _as_matrix(kernel: Tensor) -> Tensor:
    """It shares the kernel's memory."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
