"""One task for each dataset stage."""

from collections.abc import Callable

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from airfoilgen.base.hardware import keep_freed_memory, torch_threads
from airfoilgen.config.settings import Settings
from airfoilgen.dataset.augment import augment_rows
from airfoilgen.dataset.extract import extract_rows
from airfoilgen.dataset.label import label_rows
from airfoilgen.dataset.sample import sample_library, sample_naca, sample_real
from airfoilgen.storage.plan import LIBRARY_SHARD, REAL_SHARD, Shard, focus_of
from airfoilgen.storage.shards import ShardStore
from airfoilgen.tasks.retries import RETRIES


def _sample(number: int, settings: Settings) -> pl.DataFrame:
    dataset = settings.dataset
    if number == REAL_SHARD:
        return sample_real(number, dataset.real_stride)
    if number == LIBRARY_SHARD and dataset.library:
        return sample_library(number, dataset.library)
    return sample_naca(number, dataset.base_per_shard, dataset.seed)


def _extract(number: int, settings: Settings, sampled: pl.DataFrame) -> pl.DataFrame:
    return extract_rows(sampled)


def _augment(number: int, settings: Settings, *extracted: pl.DataFrame) -> pl.DataFrame:
    return augment_rows(pl.concat(extracted), number, settings.dataset, focus_of(settings, number))


def _label(number: int, settings: Settings, extracted: pl.DataFrame, augmented: pl.DataFrame) -> pl.DataFrame:
    return label_rows(extracted, augmented, settings.label)


_ROWS: dict[str, Callable[..., pl.DataFrame]] = {
    "sample": _sample,
    "extract": _extract,
    "augment": _augment,
    "label": _label,
}


# Prefect's own cache cannot see a deleted or damaged file, so the store decides what is done.
@task(cache_policy=NO_CACHE, task_run_name="{shard}", **RETRIES)
def build_shard(shard: Shard, settings: Settings, location: str, force: bool = False) -> bool:
    """Make the shard unless it is done, and say whether it was made."""
    store = ShardStore(location)
    if not force and store.is_done(shard):
        return False
    keep_freed_memory()
    # Shards run side by side, and with one thread each their rows do not depend on the number of cores.
    with torch_threads(1):
        store.write(shard, _ROWS[shard.stage](shard.number, settings, *map(store.read, shard.upstream)))
    return True


STAGE_TASKS = {stage: build_shard.with_options(name=stage) for stage in _ROWS}
