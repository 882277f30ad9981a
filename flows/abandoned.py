"""Ending the flow runs whose process is gone, which Prefect would show as running for ever."""

from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from airfoilgen.storage.liveness import Liveness
from airfoilgen.storage.workspace import Workspace

_UNDER_WAY = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}
_CAUSE = "Its process ended without a word, as after a kill or a power cut."


def flow_liveness(workspace: Workspace) -> Liveness:
    return Liveness(workspace, "prefect")


def _crash(client: SyncPrefectClient, run_id: UUID) -> None:
    this_run = FlowRunFilter.model_validate({"id": {"any_": [run_id]}})
    unfinished = TaskRunFilter.model_validate(_UNDER_WAY)
    for task_run in client.read_task_runs(flow_run_filter=this_run, task_run_filter=unfinished):
        client.set_task_run_state(task_run.id, Crashed(message=_CAUSE), force=True)
    client.set_flow_run_state(run_id, Crashed(message=_CAUSE), force=True)


def end_abandoned_runs(workspace: Workspace) -> None:
    """Mark as crashed each run that began in this workspace, and lost its process before it ended."""
    liveness = flow_liveness(workspace)
    for run_id in liveness.abandoned():
        with get_client(sync_client=True) as client:
            try:
                run = client.read_flow_run(UUID(run_id))
            except ObjectNotFound:
                continue  # It ran on another server.
            if run.state and (run.state.is_running() or run.state.is_cancelling()):
                _crash(client, run.id)
            liveness.forget(run_id)


def end_runs_of_stopped_runner(workspace: Workspace) -> None:
    """On `serve`'s own server, while it has no runner: end also the runs that were killed before their flow began."""
    liveness = flow_liveness(workspace)
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(_UNDER_WAY)):
            is_served = run.deployment_id is not None and run.work_pool_name is None
            is_ours = run.parameters.get("workspace") == str(workspace.root)
            if is_served and is_ours and not liveness.is_alive(str(run.id)):
                _crash(client, run.id)
