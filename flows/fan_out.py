"""Making the shards of any stages, each as a task, on threads or on Dask."""

from collections.abc import Collection, Sequence

from prefect.futures import PrefectFuture

from airfoilgen.base.hardware import one_thread
from airfoilgen.base.progress import progress_bar
from airfoilgen.flows.runners import task_runner
from airfoilgen.storage.shard_set import ShardSet
from airfoilgen.storage.stage import Shard, Stage
from airfoilgen.tasks.dataset import build_shard


def build_stages(planned: ShardSet, stages: Sequence[Stage], again: Collection[Shard] = ()) -> list[Shard]:
    """Make these stages' shards that are not done, and those in `again`. Returns the shards that were made.

    A stage must come after those that it is made from. A shard starts as soon as its own upstream shards are done.
    """
    with planned.in_use(), planned.workspace.lock("dataset build"):
        pending = _pending(planned, stages, again)
        return _run_tasks(planned, pending, again) if pending else []


def _pending(planned: ShardSet, stages: Sequence[Stage], again: Collection[Shard]) -> list[Shard]:
    """The shards to make, and those downstream of them, whose tasks will find whether they have become stale."""
    pending: dict[Shard, None] = {}
    for stage in stages:
        for shard in planned.of_stage(stage.name):
            may_go_stale = any(source in pending for source in shard.upstream)
            if shard in again or may_go_stale or not planned.store.is_done(shard):
                pending[shard] = None
    return list(pending)


def _run_tasks(planned: ShardSet, pending: list[Shard], again: Collection[Shard]) -> list[Shard]:
    tasks = {name: build_shard.with_options(name=name) for name in planned.stage_names}
    futures: dict[Shard, PrefectFuture[bool]] = {}
    built = []
    # Thread counts are partly global, so tasks that overlap could leave them at one for the training that follows.
    with one_thread(), task_runner(planned.settings) as runner, progress_bar("dataset", len(pending)) as advance:
        for shard in pending:
            arguments = {
                "shard": shard,
                "settings": planned.settings,
                "location": planned.store.location,
                "force": shard in again,
            }
            sources = [futures[source] for source in shard.upstream if source in futures]
            futures[shard] = runner.submit(tasks[shard.stage.name], arguments, wait_for=sources)
        for shard, future in futures.items():
            if future.result():
                built.append(shard)
            advance(1, shard.stage.name)
    return built
