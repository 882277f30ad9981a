"""Finding and removing the shards that nothing needs."""

from collections.abc import Collection
from contextlib import suppress

from airfoilgen.models.bundle import Bundle, DamagedModel
from airfoilgen.storage.calibration import unfinished_shards
from airfoilgen.storage.claims import Claims
from airfoilgen.storage.registry import MODEL_NAMES, Registry
from airfoilgen.storage.shard_set import ShardSet
from airfoilgen.storage.shards import StoredFile


def _wanted(planned: ShardSet) -> set[str]:
    """The planned shards, those of runs that can be resumed, and those of every registered version."""
    stems = {shard.stem for shard in planned.shards}
    # Checkpoints are read first: a run that ends meanwhile has registered its model before it removes them.
    for start in planned.workspace.checkpoints.glob("*/start"):
        with suppress(DamagedModel):
            stems.update(Bundle.load(start).card["dataset"]["shards"])
    stems.update(unfinished_shards(planned.workspace))
    registry = Registry(planned.workspace)
    for name in MODEL_NAMES:
        for version in registry.versions(name):
            stems.update(registry.shards_of(version))
    return stems


def _unneeded(planned: ShardSet, claims: Claims) -> list[StoredFile]:
    untouchable = claims.in_use() | claims.theirs()
    wanted, ours = _wanted(planned), claims.ours()
    return [
        file
        for file in planned.store.files()
        # In a store outside the workspace, a shard that nobody has claimed may be anybody's.
        if (claims.is_host or file.stem in ours) and file.stem not in untouchable
        if file.is_partial or file.stem not in wanted
    ]


def unneeded_files(planned: ShardSet) -> list[StoredFile]:
    """This workspace's files that neither the plan, a model, a run under way nor another workspace needs."""
    claims = Claims(planned.workspace, planned.store)
    with claims.lock():
        return _unneeded(planned, claims)


def prune(planned: ShardSet, listed: Collection[StoredFile]) -> list[StoredFile]:
    """Remove those of the listed files that are still not needed, and return them."""
    claims, paths = Claims(planned.workspace, planned.store), {file.path for file in listed}
    with claims.lock():
        removed = [file for file in _unneeded(planned, claims) if file.path in paths]
        planned.store.remove(removed)
        # Shards that only others need are given up, so that the last workspace to need one can remove it.
        given_up = {file.stem for file in removed} | claims.theirs()
        claims.set_ours(claims.ours() - (given_up - _wanted(planned) - claims.in_use()))
    return removed
