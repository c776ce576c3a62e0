"""Tuning the C library's allocator for large arrays that come and go."""

import platform
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@cache
def reuse_freed_memory() -> None:
    """Have glibc keep freed blocks for the next tensor or picture.

    By default it returns them to the kernel, and faulting the pages back in takes several times
    as long as the arithmetic done on them.
    """
    if platform.libc_ver()[0] == "glibc":
        import ctypes

        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 << 20)
