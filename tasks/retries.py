"""When a task is tried again: after a fault of the disk, the network or MLflow, never after bad input."""

from typing import Any

from prefect.states import State

from airfoilgen.storage.faults import may_pass


def _is_passing_fault(task: Any, task_run: Any, state: State) -> bool:
    return may_pass(state.data)


RETRIES: dict[str, Any] = {"retries": 2, "retry_delay_seconds": 1, "retry_condition_fn": _is_passing_fault}
