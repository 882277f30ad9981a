"""Which device to compute on, and at what precision."""

import ctypes
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import torch

from airfoilgen.base.errors import InputError

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

_GPU_BATCHES = 8


def choose_device(name: str = "auto") -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("train.device is cuda, but torch finds no CUDA device")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@cache
def bf16_is_faster(device: torch.device) -> bool:
    """Processors with bf16 instructions are several times faster with it, and the others much slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Asked rather than timed: under load a timing could flip, and a resumed run would then end with other weights.
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def batch_on(device: torch.device, cached: int) -> int:
    """A batch size. One that stays in a processor's cache would leave a GPU idle."""
    return _GPU_BATCHES * cached if device.type == "cuda" else cached


def reduced_precision(device: torch.device, allowed: bool = True) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=allowed and bf16_is_faster(device))


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Let torch use this many threads in the calling thread."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def one_thread() -> Iterator[None]:
    """For a search or a shard: its steps are too small to share, and its result depends a little on the threads."""
    from threadpoolctl import threadpool_limits

    with torch_threads(1), threadpool_limits(1):
        yield


@cache
def _openmp() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


@contextmanager
def unshared_steps() -> Iterator[None]:
    """Keep torch's work in the calling thread. OpenMP's limit is that thread's own, so no other thread notices.

    In a search, torch's idle threads and BLAS's would otherwise spin against each other, and it takes thrice as long.
    """
    # Torch sets a thread's limit when it is first asked, which would undo ours.
    torch.get_num_threads()
    with _openmp().limit(limits=1):
        yield


def share_one_heap() -> None:
    """By default glibc gives each thread a heap, and what one has freed is of no use to the others."""
    if platform.libc_ver()[0] == "glibc":
        most_arenas = -8
        ctypes.CDLL(None).mallopt(most_arenas, 1)


@cache
def keep_freed_memory() -> None:
    """Have glibc reuse large freed blocks. By default it gives each back, and every batch faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, libc = -1, -3, ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 256 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)


def core_count() -> int:
    """The cores that this process may use."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
