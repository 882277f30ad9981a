"""Which shards the training dataset consists of."""

from importlib.metadata import version
from typing import Any

from airfoilgen.base.errors import InputError
from airfoilgen.config.settings import DatasetSettings, Settings
from airfoilgen.dataset.library import list_library
from airfoilgen.storage.dataset_stages import (
    AUGMENT,
    EXTRACT,
    FIRST_FOCUS_SHARD,
    LABEL,
    LIBRARY_SHARD,
    REAL_SHARD,
    SAMPLE,
    focus_of,
)
from airfoilgen.storage.stage import Shard


def _sources(dataset: DatasetSettings) -> dict[int, Any]:
    """For each shard number, what decides its base sections. The real ones come first, since others breed with them."""
    sources: dict[int, Any] = {}
    if dataset.real_stride:
        sources[REAL_SHARD] = dataset.real_stride, version("aerosandbox")
    if dataset.library:
        sources[LIBRARY_SHARD] = list_library(dataset.library), version("aerosandbox")
    for number in (*range(dataset.shards), *range(FIRST_FOCUS_SHARD, FIRST_FOCUS_SHARD + len(dataset.focus))):
        sources[number] = dataset.seed, dataset.base_per_shard
    if not sources:
        raise InputError("the dataset is empty: set dataset.shards, dataset.real_stride or dataset.library")
    return sources


def plan(settings: Settings) -> list[Shard]:
    """Every shard of the dataset, each after those it is made from."""
    dataset, labeller = settings.dataset, version("neuralfoil")
    shards: list[Shard] = []
    real: list[Shard] = []
    for number, source in _sources(dataset).items():
        breeding = dataset.seed, dataset.augmented_per_shard, dataset.border, focus_of(settings, number), labeller
        # A library breeds among itself, so that its children stay like it.
        mates = [] if number == LIBRARY_SHARD else real
        sample = SAMPLE.shard(number, source)
        extract = EXTRACT.shard(number, None, sample)
        augment = AUGMENT.shard(number, breeding, extract, *mates)
        label = LABEL.shard(number, (settings.label, labeller), extract, augment)
        shards += sample, extract, augment, label
        if number == REAL_SHARD:
            real = [extract]
    return shards
