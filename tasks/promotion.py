"""The tasks that compare a new model with its parent and with the champion."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from airfoilgen.evaluation.evaluate import validation_sections
from airfoilgen.evaluation.promotion import compare, objections
from airfoilgen.models.bundle import Bundle
from airfoilgen.models.card import Scores
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.registry import CHAMPION, PENDING, REJECTED, Registry
from airfoilgen.storage.tracking import Run
from airfoilgen.tasks.retries import RETRIES

# The tag that keeps what the comparison with the parent found, until there is a verdict.
WORSE_THAN_PARENT = "worse_than_parent"


class Comparison(NamedTuple):
    objections: list[str]
    challenger: Mapping[str, Any]
    champion: Mapping[str, Any]


# Called with the addresses of a challenger and of the champion.
Comparer = Callable[[str, str], Comparison]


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


@task(name="promote", task_run_name="promote version {version}", cache_policy=NO_CACHE, **RETRIES)
def promote_if_better(version: int, dataset: Dataset, registry: Registry) -> None:
    def compare_versions(challenger: str, champion: str) -> Comparison:
        ours, theirs = _compare(registry.pull(challenger), registry.pull(champion), dataset)
        return Comparison(objections(ours, theirs), ours, theirs)

    give_verdict(registry, dataset.settings.model_name, version, compare_versions)


def _against_champion(
    registry: Registry, name: str, version: int, champion: int, compare_versions: Comparer
) -> tuple[list[str], dict[str, Any]]:
    """The objections to the version, and the scores of both for the record."""
    if registry.card(rival := f"models:/{name}/{champion}") is None:
        return [f"the champion, version {champion}, is damaged, so choose one with `airfoilgen models promote`"], {}
    found, ours, theirs = compare_versions(f"models:/{name}/{version}", rival)
    found = [f"{objection} for the champion, version {champion}" for objection in found]
    return found, {"challenger": {"version": version, **ours}, CHAMPION: {"version": champion, **theirs}}


def give_verdict(registry: Registry, name: str, version: int, compare_versions: Comparer) -> None:
    """Make the version the champion unless it is worse than its parent or the champion, and record the verdict."""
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
            more, scores = _against_champion(registry, name, version, champion, compare_versions)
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
