"""Triton kernels for the steps that a GPU spends its time on.

Each stands in for a few lines of torch, which remain the definition: they run on a CPU, and on a
GPU that Triton cannot serve. Import a kernel's module only where `works` holds.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

Comparison = list[tuple[Tensor, Tensor]]
"""What a kernel gave, each beside what its definition gave."""

_TOLERANCE = 0.1  # of the norm: gradients in bfloat16 differ by a few hundredths


def works(trial: Callable[[torch.device], Comparison], device: torch.device) -> bool:
    """Whether a kernel can be used here. Its `trial`, on a small input, is run once."""
    return usable(device) and _passes(trial, device)


@cache
def usable(device: torch.device) -> bool:
    """Triton needs an Ampere GPU or a later one, a C compiler, and Python's headers."""
    if device.type != "cuda" or torch.cuda.get_device_capability(device) < (8, 0):
        return False
    try:
        from triton.runtime import driver

        driver.active.get_current_target()  # builds its launcher
    except Exception:  # each missing tool fails in its own way
        return False
    return True


@cache
def _passes(trial: Callable[[torch.device], Comparison], device: torch.device) -> bool:
    try:
        with torch.inference_mode(False), torch.enable_grad():
            pairs = trial(device)
        if all((found - wanted).norm() <= _TOLERANCE * wanted.norm() for found, wanted in pairs):
            return True
        cause = "it gives other values"
    except Exception as error:  # Triton has no one class for failing to compile or to launch
        cause = str(error).strip().partition("\n")[0]
    name = trial.__name__.strip("_").replace("_", " ")
    warnings.warn(f"A GPU kernel failed its {name} ({cause}). Using torch instead.", stacklevel=1)
    return False


def noise(device: torch.device, *shape: int) -> Tensor:
    """A trial's input, from 0 to 1."""
    return torch.rand(shape, generator=torch.Generator().manual_seed(0)).to(device)


def with_gradients(found: Tensor, expected: Tensor, inputs: Sequence[Tensor]) -> Comparison:
    """Two results, and their gradients with respect to each of `inputs`."""
    weights = noise(expected.device, *expected.shape)
    gradients = (torch.autograd.grad((each * weights).sum(), inputs) for each in (found, expected))
    return [(found, expected), *zip(*gradients, strict=True)]
