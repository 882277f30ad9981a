"""What the dataset's tasks run on."""

import os
from typing import Any

from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from airfoilgen.base.errors import InputError
from airfoilgen.config.settings import Settings
from airfoilgen.storage.network import LOOPBACK


def _core_count() -> int | None:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count()


def task_runner(settings: Settings) -> TaskRunner[Any]:
    """Threads by default: torch and Arrow work outside the interpreter's lock, and threads share one copy of both."""
    workers = settings.workers or _core_count()
    if not settings.dask:
        return ThreadPoolTaskRunner(workers)
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise InputError('the dask setting needs the extra of that name: pip install ".[dask]"') from None
    if settings.dask != "local":
        return DaskTaskRunner(address=settings.dask)
    cluster = {
        "n_workers": workers,
        "threads_per_worker": 1,
        "memory_limit": 0,
        # Left to itself, Dask opens its pages on every interface, and runs the code of whoever connects.
        "host": LOOPBACK,
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
        "worker_dashboard_address": f"{LOOPBACK}:0",
        "security": True,
    }
    return DaskTaskRunner(cluster_kwargs=cluster)
