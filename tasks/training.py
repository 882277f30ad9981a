"""The tasks of training. They hand a model on as the folder of its bundle."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from prefect import task
from prefect.cache_policies import NO_CACHE

from airfoilgen.base.hardware import choose_device
from airfoilgen.evaluation.verdict import evaluate, objections, real_sections, sections_of
from airfoilgen.models.bundle import Bundle
from airfoilgen.report import plots
from airfoilgen.spec.grid import STEPS
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.dataset_stages import LIBRARY_SHARD
from airfoilgen.storage.registry import CHAMPION, Registry
from airfoilgen.storage.tracking import Run
from airfoilgen.tasks.retries import RETRIES
from airfoilgen.training.stages import train_stage

# Samples in each class. With fewer, a worse model could win a comparison by luck.
_LEAST_COMPARED = 256


@task(name="train", task_run_name="train {stage}", cache_policy=NO_CACHE, **RETRIES)
def train(stage: str, start: Path, dataset: Dataset, run: Run, fresh: bool) -> Path:
    """Train one stage of the model in `start`, and save the result beside it."""
    bundle, folder = Bundle.load(start), start.parent
    log = partial(run.log_curve, f"{stage}/")
    train_stage(stage, bundle.generator, dataset.training_data(), dataset.settings, folder, fresh, log)
    bundle.save(folder / stage)
    return folder / stage


@task(name="evaluate", cache_policy=NO_CACHE, **RETRIES)
def score(model: Path, dataset: Dataset, run: Run) -> dict[str, Any]:
    """Score the model on held-out data, and write the scores into its card."""
    bundle, data = Bundle.load(model), dataset.training_data()
    per_class = dataset.settings.train.samples_per_class
    scores, grid = evaluate(bundle.generator.to(data.device), per_class, real_sections("test"), data.split("test"))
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
def register(model: Path, dataset: Dataset, run: Run, registry: Registry) -> int:
    card = Bundle.load(model).card
    tags = {"preset": dataset.settings.preset, "origin": card["origin"], "dataset": dataset.digest}
    tags |= {name: f"{card['scores'][name]:.4f}" for name in ("class_accuracy_mean", "valid")}
    return registry.register(run, model, dataset.settings.model_name, tags)


@task(name="promote", cache_policy=NO_CACHE, **RETRIES)
def contest(version: int, dataset: Dataset, run: Run, registry: Registry) -> list[str]:
    """Make the version the champion unless it is worse than the one there is. Returns why it was not."""
    settings, found = dataset.settings, []
    name, per_class = settings.model_name, max(settings.train.samples_per_class, _LEAST_COMPARED)
    with registry.workspace.lock("promotion"):
        if incumbent := registry.aliases(name).get(CHAMPION):
            own = [dataset.store.read(shard) for shard in dataset.of_stage("sample") if shard.number == LIBRARY_SHARD]
            sections = torch.cat([real_sections("validation"), *(sections_of(rows, "validation") for rows in own)])
            device, scores = choose_device(settings.train.device), {}
            for role, number in (("challenger", version), (CHAMPION, incumbent)):
                generator = registry.pull(f"models:/{name}/{number}").generator.to(device)
                scores[role] = {
                    "version": number,
                    **evaluate(generator, per_class, sections, seed=1)[0],
                }
            found = objections(**scores)
            run.log_scores({"comparison": scores})
            run.log_json("comparison.json", {**scores, "promoted": not found, "objections": found})
        if not found:
            registry.promote(name, version)
    return found
