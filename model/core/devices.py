"""Choosing a device, and running well on it."""

import os
import shutil
import subprocess
from collections.abc import Callable, Generator
from contextlib import contextmanager
from functools import cache

import torch

from ultracker.model.errors import InputError

_CPU_CACHE_BYTES = 8 << 20
THREAD_BYTES = 256 << 10
_GPU_BATCH_BYTES = 2 << 30

# A forked child has none of its parent's OpenMP threads, and would wait for them for ever.
os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device; by default CUDA where it works, and the CPU otherwise."""
    if name is None or name == "auto":
        name = "cuda" if cuda_works() else "cpu"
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


@cache
def cuda_works() -> bool:
    """`is_available` is true even of a card that the installed torch has no kernels for."""
    try:
        return torch.cuda.is_available() and torch.ones(2, device="cuda").sum().item() == 2
    except RuntimeError:
        return False


def unusable_gpu() -> str | None:
    """A warning if the machine has an NVIDIA GPU that the installed torch cannot use."""
    if cuda_works() or not shutil.which("nvidia-smi"):
        return None
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False)
    if not listing.stdout.startswith("GPU"):
        return None
    cause = (
        f"is built for CUDA {torch.version.cuda}: check that it supports this card, the "
        "driver, and CUDA_VISIBLE_DEVICES"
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


class Batches:
    """Splits work whose rows are independent, more finely if the device runs out of memory."""

    def __init__(self, device: torch.device, item_bytes: int) -> None:
        self.size = batch_size(device, item_bytes)

    def map[Part](self, work: Callable[[slice], Part], count: int) -> list[Part]:
        """What `work` gives for each batch of `count` rows."""
        parts, done = [], 0
        while done < count:
            try:
                parts.append(work(slice(done, done + self.size)))
                done += self.size
            except torch.OutOfMemoryError:
                if min(self.size, count - done) == 1:
                    raise
                self.size = min(self.size, count - done) // 2
        return parts


def gpu_memory(device: torch.device) -> int:
    """The bytes that this process may use: all, unless torch has been given a share."""
    index = torch.cuda.current_device() if device.index is None else device.index
    total = torch.cuda.get_device_properties(index).total_memory
    return int(total * torch.cuda.get_per_process_memory_fraction(index))


@cache
def has_bfloat16() -> bool:
    """Whether this CPU multiplies in bfloat16, at twice the speed of float32 or more."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def is_fast_in_bfloat16(device: torch.device) -> bool:
    return has_bfloat16() if device.type == "cpu" else torch.cuda.is_bf16_supported(False)


@contextmanager
def threads_for(work_bytes: int) -> Generator[None]:
    """Hold torch to as many threads as a step has work for, given its largest tensor's bytes."""
    before = torch.get_num_threads()
    torch.set_num_threads(max(1, min(before, work_bytes // THREAD_BYTES)))
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def own_torch_settings() -> Generator[None]:
    """Set aside a caller's autocast and default type, which would change the results."""
    theirs = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            yield
    finally:
        torch.set_default_dtype(theirs)


@contextmanager
def flushing_denormals() -> Generator[None]:
    """Round the tiniest numbers to 0. Softmax makes many, and a CPU is slow on them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
