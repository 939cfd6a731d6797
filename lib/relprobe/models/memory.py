"""Keeping freed memory, since a batch needs as much again as the one before it."""

import ctypes
import platform
from functools import cache

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


@cache
def keep_freed_memory() -> None:
    """Let glibc hold up to 512 MB. By default it hands activations back to the system after
    every layer, and faulting them in again takes up to a fifth of the time on a CPU.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 512 * 2**20)
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
