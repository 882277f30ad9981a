"""What the dataset's tasks run on."""

import os
from typing import Any

from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from airfoilgen.base.errors import InputError
from airfoilgen.config.settings import Settings
from airfoilgen.storage.network import LOOPBACK


def task_runner(settings: Settings) -> TaskRunner[Any]:
    """Threads by default: torch and Arrow work outside the interpreter's lock, and threads share one copy of both."""
    workers = settings.workers or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count())
    if not settings.dask:
        return ThreadPoolTaskRunner(workers)
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise InputError('the dask setting needs the extra of that name: pip install ".[dask]"') from None
    if settings.dask != "local":
        return DaskTaskRunner(address=settings.dask)
    # Left to itself, Dask opens its dashboard on every interface.
    cluster = {"host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0", "worker_dashboard_address": f"{LOOPBACK}:0"}
    return DaskTaskRunner(cluster_kwargs={**cluster, "n_workers": workers, "threads_per_worker": 1, "memory_limit": 0})
