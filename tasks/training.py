"""The tasks of training. They hand a model on as the folder of its bundle."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from prefect import task
from prefect.cache_policies import NO_CACHE

from airfoilgen.evaluation.evaluate import evaluate_on_split
from airfoilgen.models.bundle import Bundle
from airfoilgen.models.card import Scores
from airfoilgen.report import plots
from airfoilgen.spec.grid import STEPS
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.registry import Registry
from airfoilgen.storage.tracking import Run
from airfoilgen.tasks.retries import RETRIES
from airfoilgen.training.stages import train_stage


@task(name="train", task_run_name="train {stage}", cache_policy=NO_CACHE, **RETRIES)
def train(stage: str, start: Path, dataset: Dataset, run: Run, fresh: bool) -> Path:
    """Train one stage of the model in `start`, and save the result beside it."""
    bundle, folder = Bundle.load(start), start.parent
    log = partial(run.log_curve, f"{stage}/")
    train_stage(stage, bundle.generator, dataset.training_data(), dataset.settings, folder, fresh, log)
    bundle.save(folder / stage)
    return folder / stage


@task(name="evaluate", cache_policy=NO_CACHE, **RETRIES)
def score(model: Path, dataset: Dataset, run: Run) -> Scores:
    """Score the model on validation data, and write the scores into its card."""
    bundle, data = Bundle.load(model), dataset.training_data()
    per_class = dataset.settings.train.samples_per_class
    scores, grid = evaluate_on_split(bundle.generator.to(data.device), per_class, "validation", data)
    bundle.card["scores"] = scores
    bundle.save(model)
    run.log_scores(scores)
    ordinates, values = grid.ordinates.cpu().numpy(), grid.values.cpu().numpy()
    figures = {
        "classes.png": plots.class_scatter(values, grid.accuracy.cpu().numpy()),
        "samples.png": plots.gallery(
            ordinates[:, 0], plots.performance_captions(values[:, 0]), "A raw sample of each class", STEPS
        ),
    }
    run.log_files({f"plots/{name}": plots.image(figure) for name, figure in figures.items()})
    return scores


@task(name="register", cache_policy=NO_CACHE)
def register(model: Path, dataset: Dataset, run: Run, registry: Registry, more_tags: Mapping[str, str]) -> int:
    card, settings = Bundle.load(model).card, dataset.settings
    tags = {
        "preset": settings.preset,
        "origin": card["origin"],
        "dataset": dataset.digest,
        "class_accuracy_mean": f"{card['scores']['class_accuracy_mean']:.4f}",
        "valid": f"{card['scores']['valid']:.4f}",
        "training_key": card["training_key"],
        "evaluator": card["evaluator"],
        **more_tags,
    }
    if settings.dataset.library:
        # For the refresh. The card leaves the path out, since it travels with the model.
        tags["library"] = str(settings.dataset.library)
    return registry.register(run, model, settings.model_name, tags)
