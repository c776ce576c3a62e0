"""Choosing a device, and running well on it."""

import ctypes
import platform
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from ultracker.model.errors import InputError

_CPU_CACHE_BYTES = 8 << 20
_THREAD_BYTES = 256 << 10
_GPU_BATCH_BYTES = 2 << 30
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device; by default CUDA where it works, and the CPU otherwise."""
    if name is None or name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise InputError(f"There is no device {name!r}: choose cpu, cuda or cuda:N.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        reason = unusable_gpu() or f"torch sees {torch.cuda.device_count()} GPUs."
        raise InputError(f"The device {str(name)!r} cannot be used: {reason}")
    return device


def unusable_gpu() -> str | None:
    """A warning if the machine has an NVIDIA GPU that the installed torch cannot use."""
    if torch.cuda.is_available() or not shutil.which("nvidia-smi"):
        return None
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False)
    if not listing.stdout.startswith("GPU"):
        return None
    cause = (
        f"is built for CUDA {torch.version.cuda}: check the driver and CUDA_VISIBLE_DEVICES"
        if torch.version.cuda
        else "is a CPU build: install a CUDA build"
    )
    return f"This machine has an NVIDIA GPU that torch {torch.__version__} cannot use. It {cause}."


def batch_size(device: torch.device, item_bytes: int) -> int:
    """How many items to work on at once, given the bytes of one item's largest tensor.

    A CPU is fastest while that tensor stays in its cache. A GPU wants large batches, with room
    for the dozen such tensors that are alive together.
    """
    if device.type == "cpu":
        return max(1, _CPU_CACHE_BYTES // item_bytes)
    return max(1, min(_GPU_BATCH_BYTES, gpu_memory(device) // 32) // item_bytes)


def gpu_memory(device: torch.device) -> int:
    """The bytes that this process may use: all, unless torch has been given a share."""
    index = torch.cuda.current_device() if device.index is None else device.index
    total = torch.cuda.get_device_properties(index).total_memory
    return int(total * torch.cuda.get_per_process_memory_fraction(index))


@cache
def has_bfloat16() -> bool:
    """Whether this CPU multiplies in bfloat16, at twice the speed of float32 or more."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def threads_for(work_bytes: int) -> Iterator[None]:
    """Hold torch to as many threads as a step has work for, given its largest tensor's bytes."""
    before = torch.get_num_threads()
    torch.set_num_threads(max(1, min(before, work_bytes // _THREAD_BYTES)))
    try:
        yield
    finally:
        torch.set_num_threads(before)


@cache
def reuse_freed_memory() -> None:
    """Have glibc keep freed blocks for the next tensor.

    By default it returns them to the kernel, and faulting the pages back in takes several times
    as long as the arithmetic done on them.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 << 20)
