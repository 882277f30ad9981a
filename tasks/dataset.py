"""The task that makes a shard, of any stage."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from airfoilgen.base.hardware import keep_freed_memory, one_thread
from airfoilgen.config.settings import Settings
from airfoilgen.storage.shards import ShardStore
from airfoilgen.storage.stage import Shard
from airfoilgen.tasks.retries import RETRIES


# Prefect's own cache cannot see a deleted or damaged file, so the store decides what is done.
@task(cache_policy=NO_CACHE, task_run_name="{shard}", **RETRIES)
def build_shard(shard: Shard, settings: Settings, location: str, force: bool = False) -> bool:
    """Make the shard unless it is done, and say whether it was made."""
    store = ShardStore(location)
    if not force and store.is_done(shard):
        return False
    keep_freed_memory()
    # Shards run side by side, and with one thread each their rows do not depend on the number of cores.
    with one_thread():
        store.write(shard, shard.stage.make_rows(shard, settings, *map(store.read, shard.upstream)))
    return True
