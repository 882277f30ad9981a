"""What the dataset's tasks run on."""

from typing import Any

from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from airfoilgen.base.errors import InputError
from airfoilgen.base.hardware import core_count
from airfoilgen.config.settings import Settings
from airfoilgen.storage.network import LOOPBACK


def task_runner(settings: Settings) -> TaskRunner[Any]:
    """Threads by default: torch and Arrow work outside the interpreter's lock, and threads share one copy of both."""
    workers = settings.workers or core_count()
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
