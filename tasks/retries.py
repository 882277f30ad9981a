"""When a task is tried again: after a fault of the disk or the network, never after bad input."""

from typing import Any

from prefect.states import State


def _is_passing_fault(task: Any, task_run: Any, state: State) -> bool:
    return isinstance(state.data, OSError)


RETRIES: dict[str, Any] = {"retries": 2, "retry_delay_seconds": 1, "retry_condition_fn": _is_passing_fault}
