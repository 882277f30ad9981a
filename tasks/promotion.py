"""The tasks that compare a new model with its parent and with the champion."""

from pathlib import Path
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from airfoilgen.evaluation.evaluate import validation_sections
from airfoilgen.evaluation.promotion import compare, objections
from airfoilgen.models.bundle import Bundle, DamagedModel
from airfoilgen.models.card import Scores
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.registry import CHAMPION, PENDING, REJECTED, Registry
from airfoilgen.storage.tracking import Run
from airfoilgen.tasks.retries import RETRIES

# The tag that keeps what the comparison with the parent found, until there is a verdict.
WORSE_THAN_PARENT = "worse_than_parent"


def _compare(challenger: Bundle, rival: Bundle, dataset: Dataset) -> tuple[Scores, Scores]:
    data = dataset.training_data()
    return compare(
        challenger.generator.to(data.device),
        rival.generator.to(data.device),
        dataset.settings.train.samples_per_class,
        validation_sections(dataset.library_samples()),
        data.split("validation"),
    )


@task(name="compare with parent", cache_policy=NO_CACHE, **RETRIES)
def compare_with_parent(model: Path, parent: Path, dataset: Dataset, run: Run) -> list[str]:
    """In what the model is clearly worse than the one that it was fine-tuned from."""
    ours, theirs = _compare(Bundle.load(model), Bundle.load(parent), dataset)
    found = objections(ours, theirs, must_gain=False)
    run.log_scores({"parent_comparison": {"challenger": ours, "parent": theirs}})
    run.log_json("parent_comparison.json", {"challenger": ours, "parent": theirs, "objections": found})
    return found


def _against_champion(
    version: int, champion: int, dataset: Dataset, registry: Registry
) -> tuple[list[str], dict[str, Any]]:
    """The objections to the version, and the scores of both for the record."""
    name = dataset.settings.model_name
    try:
        rival = registry.pull(f"models:/{name}/{champion}")
    except DamagedModel:
        return [f"the champion, version {champion}, is damaged, so choose one with `airfoilgen models promote`"], {}
    ours, theirs = _compare(registry.pull(f"models:/{name}/{version}"), rival, dataset)
    found = [f"{objection} for the champion, version {champion}" for objection in objections(ours, theirs)]
    return found, {"challenger": {"version": version, **ours}, CHAMPION: {"version": champion, **theirs}}


@task(name="promote", task_run_name="promote version {version}", cache_policy=NO_CACHE, **RETRIES)
def promote_if_better(version: int, dataset: Dataset, registry: Registry) -> None:
    """Make the version the champion unless it is worse than its parent or the champion, and record the verdict."""
    name = dataset.settings.model_name
    with registry.workspace.lock("promotion"):
        entry, champion = registry.resolve(f"models:/{name}/{version}"), registry.aliases(name).get(CHAMPION)
        if entry.tags.get("verdict", PENDING) != PENDING:
            return  # Another run has judged it.
        found = entry.tags.get(WORSE_THAN_PARENT, "").splitlines()
        if registry.card(f"models:/{name}/{version}") is None:
            found.append("it is damaged")
        elif champion in (None, version):
            reason = "there was no champion"
        else:
            more, scores = _against_champion(version, champion, dataset, registry)
            found += more
            run = registry.run_of(entry)
            run.log_scores({"comparison": scores})
            run.log_json("comparison.json", {**scores, "promoted": not found, "objections": found})
            reason = f"it is no worse than the champion, version {champion}"

        if found:
            reason = "; ".join(found)
            registry.record_verdict(name, version, REJECTED, reason)
            get_run_logger().warning("%s version %d is not promoted: %s", name, version, reason)
        else:
            registry.promote(name, version, reason)
            get_run_logger().info("%s version %d is promoted: %s", name, version, reason)
