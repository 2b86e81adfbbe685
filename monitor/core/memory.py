"""Gives freed memory back to the system."""

import ctypes
import platform


def release_memory() -> None:
    """Each stream decodes on a thread of its own, and glibc keeps what a thread has freed in that thread's heap."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
