"""Have glibc reuse the memory of one chunk's arrays for the next."""

import ctypes
import platform
from functools import cache

# From malloc.h
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@cache
def keep_freed_memory() -> None:
    """Dask starts workers that hand every array back to the system, which halves their speed."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 96 * 2**20)
