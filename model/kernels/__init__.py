"""Triton kernels for the steps that a GPU spends its time on.

Each stands in for a few lines of torch, which remain the definition: they run on a CPU, and on a
GPU that Triton cannot serve. Import a kernel's module only where `usable` holds.
"""

from functools import cache

import torch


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
