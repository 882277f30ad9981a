"""The tasks that measure a trained model for the paper's tables."""

from pathlib import Path
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE

from airfoilgen.base.hardware import choose_device
from airfoilgen.evaluation.experiments import all_experiments
from airfoilgen.evaluation.scores import reconstruction
from airfoilgen.evaluation.variants import accuracy_by_guidance
from airfoilgen.files.folder import write_files
from airfoilgen.models.bundle import Bundle
from airfoilgen.models.card import ReconstructionScores
from airfoilgen.models.generator import Generator
from airfoilgen.report import plots
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.tracking import Run


def _generator(model: Path, dataset: Dataset) -> Generator:
    return Bundle.load(model).generator.to(choose_device(dataset.settings.train.device))


@task(name="reconstruct", cache_policy=NO_CACHE)
def reconstruct(model: Path, dataset: Dataset, run: Run) -> ReconstructionScores:
    scores = reconstruction(_generator(model, dataset), dataset.training_data().split("test"))
    run.log_scores(scores)
    return scores


@task(name="try guidance", cache_policy=NO_CACHE)
def try_guidance(model: Path, dataset: Dataset, run: Run) -> dict[float, float]:
    accuracy = accuracy_by_guidance(_generator(model, dataset), dataset.settings.reproduce.trial_samples_per_class)
    run.log_scores({f"accuracy_at_guidance_{omega:g}": share for omega, share in accuracy.items()})
    return accuracy


@task(name="experiments", task_run_name="experiments on {name}", cache_policy=NO_CACHE)
def run_experiments(
    name: str, model: Path, dataset: Dataset, run: Run, pictures: Path, per_class: int, guidance: float | None = None
) -> dict[str, Any]:
    generator, count = _generator(model, dataset), dataset.settings.reproduce.unconditional
    results, figures = all_experiments(generator, dataset.training_data(), per_class, count, guidance)
    write_files(pictures, {f"{name}-{kind}.png": plots.image(figure) for kind, figure in figures.items()}, True)
    run.log_scores(results)
    return results
