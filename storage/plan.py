"""Which shards a dataset consists of. A shard's key is a digest of all that decides its rows."""

import hashlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from airfoilgen.base.errors import InputError
from airfoilgen.config.settings import Settings, digest
from airfoilgen.files.library import section_files

STAGES = ("sample", "extract", "augment", "label")
# Raise a stage's version with any change of code that changes its rows.
_VERSIONS = {"sample": 1, "extract": 1, "augment": 1, "label": 1}

# NACA shards count from 0. The others have fixed numbers, so that growing a dataset renumbers nothing.
REAL_SHARD = 10_000
LIBRARY_SHARD = 10_001
FIRST_FOCUS_SHARD = 20_000


@dataclass(frozen=True)
class Shard:
    """A reference to one stage's output for one shard number."""

    stage: str
    number: int
    key: str
    upstream: tuple["Shard", ...] = ()

    @property
    def stem(self) -> str:
        """Its path in the store, without a suffix."""
        return f"{self.stage}/{self.number:05d}-{self.key}"

    def __str__(self) -> str:
        return f"{self.stage} {self.number}"


def _shard(stage: str, number: int, makings: Any, *upstream: Shard) -> Shard:
    return Shard(stage, number, digest(stage, _VERSIONS[stage], number, makings, [s.key for s in upstream]), upstream)


def _content_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        # The sample stage lists the file as unreadable; once it can be read, the key changes.
        return type(error).__name__


def focus_of(settings: Settings, number: int) -> tuple[int, ...]:
    """The classes that a shard's augmentation is aimed at; none means all thin ones."""
    return settings.dataset.focus[number - FIRST_FOCUS_SHARD] if number >= FIRST_FOCUS_SHARD else ()


def plan(settings: Settings) -> list[Shard]:
    """Every shard of the dataset, each after those it is made from."""
    dataset, sources = settings.dataset, dict[int, Any]()
    if dataset.real_stride:
        sources[REAL_SHARD] = dataset.real_stride, version("aerosandbox")
    if folder := dataset.library:
        files = [(path.relative_to(folder).as_posix(), _content_digest(path)) for path in section_files(folder)]
        sources[LIBRARY_SHARD] = files, version("aerosandbox")
    for number in (*range(dataset.shards), *range(FIRST_FOCUS_SHARD, FIRST_FOCUS_SHARD + len(dataset.focus))):
        sources[number] = dataset.seed, dataset.base_per_shard
    if not sources:
        raise InputError("the dataset is empty: set dataset.shards, dataset.real_stride or dataset.library")

    shards, real, labeller = list[Shard](), list[Shard](), version("neuralfoil")
    for number, source in sources.items():
        sample = _shard("sample", number, source)
        extract = _shard("extract", number, None, sample)
        breeding = dataset.seed, dataset.augmented_per_shard, dataset.border, focus_of(settings, number), labeller
        augment = _shard("augment", number, breeding, extract, *(real if number != LIBRARY_SHARD else []))
        shards += sample, extract, augment, _shard("label", number, (settings.label, labeller), extract, augment)
        if number == REAL_SHARD:
            real = [extract]
    return shards


def dataset_digest(shards: list[Shard]) -> str:
    return digest([shard.key for shard in shards])


def select(shards: list[Shard], stage: str, number: int | None) -> list[Shard]:
    """One stage's shards, or one of them."""
    if stage not in STAGES:
        raise InputError(f"there is no stage {stage!r}; choose {', '.join(STAGES)}")
    if not (chosen := [shard for shard in shards if shard.stage == stage and number in (None, shard.number)]):
        numbers = sorted(shard.number for shard in shards if shard.stage == stage)
        listed = ", ".join(map(str, numbers if len(numbers) <= 16 else [*numbers[:8], "...", *numbers[-8:]]))
        raise InputError(f"there is no shard {number}; this dataset has {listed}")
    return chosen
