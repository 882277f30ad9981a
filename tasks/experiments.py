"""The tasks that measure a trained model for the paper's tables."""

from pathlib import Path
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE

from airfoilgen.base.hardware import choose_device
from airfoilgen.dataset.rows import SPLITS
from airfoilgen.evaluation import experiments
from airfoilgen.evaluation.scores import reconstruction, sample_grid
from airfoilgen.files.folder import write_files
from airfoilgen.models.autoencoder import Autoencoder
from airfoilgen.models.bundle import Bundle
from airfoilgen.models.generator import Generator
from airfoilgen.report import plots
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.tracking import Run

_GUIDANCES = (1.0, 3.0)


def _generator(model: Path, dataset: Dataset) -> Generator:
    return Bundle.load(model).generator.to(choose_device(dataset.settings.train.device))


@task(name="reconstruct", cache_policy=NO_CACHE)
def reconstruct(model: Path, dataset: Dataset, run: Run) -> dict[str, float]:
    scores = reconstruction(_generator(model, dataset), dataset.training_data().split("test"))
    run.log_scores(scores)
    return scores


@task(name="try guidance", cache_policy=NO_CACHE)
def try_guidance(model: Path, dataset: Dataset, run: Run) -> dict[float, float]:
    """Class accuracy at each guidance, on other noise than the tables use."""
    generator, per_class = _generator(model, dataset), dataset.settings.reproduce.trial_samples_per_class
    accuracy = {omega: sample_grid(generator, per_class, 1, omega).accuracy.mean().item() for omega in _GUIDANCES}
    run.log_scores({f"accuracy_at_guidance_{omega:g}": share for omega, share in accuracy.items()})
    return accuracy


@task(name="experiments", task_run_name="experiments on {name}", cache_policy=NO_CACHE)
def run_experiments(
    name: str, model: Path, dataset: Dataset, run: Run, pictures: Path, per_class: int, guidance: float | None = None
) -> dict[str, Any]:
    generator, data = _generator(model, dataset), dataset.training_data()
    splits = {split: data.split(split) for split in SPLITS}
    results: dict[str, Any] = {}
    results["conditional"], figures = experiments.conditional(generator, per_class, splits["train"], guidance)
    results["unconditional"], more = experiments.unconditional(
        generator, dataset.settings.reproduce.unconditional, splits["train"], splits["test"]
    )
    if isinstance(generator.codec, Autoencoder):
        results["reconstruction"] = {split: reconstruction(generator, shapes) for split, shapes in splits.items()}
        more |= experiments.reconstruction_pictures(generator, splits["test"])
    write_files(
        pictures, {f"{name}-{kind}.png": plots.image(figure) for kind, figure in (figures | more).items()}, True
    )
    run.log_scores(results)
    return results
