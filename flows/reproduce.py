"""The paper's experiments, each as an MLflow run, and one report of them all."""

import json
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from airfoilgen.base.errors import InputError
from airfoilgen.config.presets import resolve_settings
from airfoilgen.config.settings import Settings
from airfoilgen.evaluation import variants
from airfoilgen.evaluation.experiments import Outcome
from airfoilgen.files.folder import check_free, write_files
from airfoilgen.flows.common import workflow
from airfoilgen.flows.dataset import build
from airfoilgen.flows.training import fit, train_and_register
from airfoilgen.models.card import ReconstructionScores
from airfoilgen.report.reproduction import METHODS, render_reproduction
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.registry import Registry
from airfoilgen.storage.tracking import Run
from airfoilgen.storage.workspace import Workspace
from airfoilgen.tasks.experiments import (
    measure_baseline,
    measure_gan,
    measure_paper,
    reconstruct,
    try_gan,
    try_guidance,
)
from airfoilgen.training.stages import stages_of
from airfoilgen.training.start import starting_bundle

REPORT_FILES = ("report.html", "results.json")


class _Experiments:
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        if settings.evaluator not in (None, "neuralfoil"):
            raise InputError("the paper's experiments use stock NeuralFoil; leave the setting evaluator unset")
        self.workspace, self.settings, self.registry = workspace, settings, Registry(workspace)
        self.dataset = Dataset(workspace, settings)
        self.scratch = workspace.checkpoints / "reproduce"
        self.finished: set[Path] = {self.scratch}

    def train[T](self, name: str, settings: Settings, last_stage: str, measure: Callable[[Path, Dataset, Run], T]) -> T:
        """Train a variant as far as one stage and measure it, in one run."""
        dataset, stages = Dataset(self.workspace, settings), stages_of(settings)
        start = starting_bundle(settings, dataset.lineage(), None, "reproduce")
        with self.registry.run(name, start.card["settings"]) as run:
            model = fit(dataset, run, start, stages[: stages.index(last_stage) + 1])
            self.finished.add(model.parent)
            return measure(model, dataset, run)

    def paper_model(self) -> str:
        """The registered model of these very settings, trained now if there is none."""
        name = self.settings.model_name
        key = starting_bundle(self.settings, self.dataset.lineage(), None, "train").card["training_key"]
        for version in reversed(self.registry.versions(name)):
            card = self.registry.card(uri := f"models:/{name}/{version.version}")
            if card and card["training_key"] == key:
                return uri
        return f"models:/{name}/{train_and_register(self.dataset, None, 'train')['version']}"

    def paper(self, uri: str) -> Outcome:
        self.registry.pull(uri).save(model := self.scratch / "paper")
        with self.registry.run("tables 2 to 7", {"model": uri}) as run:
            return measure_paper(model, self.dataset, run)

    def ablations(self) -> dict[str, ReconstructionScores]:
        return {
            name: self.train(f"table 1: {name}", settings, "autoencoder", reconstruct)
            for name, settings in variants.ablations(self.settings).items()
        }

    def baselines(self) -> dict[str, Outcome]:
        """Coordinate diffusion's trials, and then the best of them in full, in each of its three forms."""
        trials: list[variants.Trial] = []
        for name, settings in variants.baseline_trials(self.settings).items():
            run_name = f"{METHODS['baseline']}, trial: {name}"
            for omega, accuracy in self.train(run_name, settings, "denoiser", try_guidance).items():
                trials.append({"coordinates": name, "guidance": omega, "accuracy": accuracy})
        best, outcomes = variants.best_trial(trials), {}
        measure = partial(measure_baseline, guidance=best["guidance"])
        for method, condition in variants.BASELINE_CONDITIONS.items():
            settings = variants.baseline(self.settings, best["coordinates"], condition)
            outcomes[method] = self.train(METHODS[method], settings, "denoiser", measure)
        outcomes["baseline"].figures["tuning"] = trials
        return outcomes

    def run_gan[T](self, name: str, choice: variants.GanChoice, settings: Settings, work: Callable[..., T]) -> T:
        settings = choice.settings(settings)
        dataset = Dataset(self.workspace, settings)
        with self.registry.run(name, {choice.setting: choice.value, **settings.train.denoiser.model_dump()}) as run:
            run.log_dataset(dataset.lineage(), dataset.store.location)
            return work(choice, dataset, run, self.scratch)

    def gan(self, method: str) -> Outcome:
        """A GAN's trials, and then the best of them in full."""
        choices, short = variants.GAN_CHOICES[method], variants.for_trial(self.settings)
        faults = [self.run_gan(f"{METHODS[method]}, trial: {choice}", choice, short, try_gan) for choice in choices]
        outcome = self.run_gan(METHODS[method], choices[faults.index(min(faults))], self.settings, measure_gan)
        outcome.figures["tuning"] = [
            {"choice": str(choice), "fault": fault} for choice, fault in zip(choices, faults, strict=True)
        ]
        return outcome


@workflow(name="airfoilgen-reproduce")
def reproduce_flow(
    out: Path,
    workspace: Path | None = None,
    preset: str | None = None,
    config: Path | None = None,
    overrides: Sequence[str] = (),
    force: bool = False,
) -> dict[str, Any]:
    """Run the experiments on the `paper` recipe, and write report.html and results.json to `out`."""
    check_free(out, REPORT_FILES, force)
    place = Workspace.at(workspace)
    experiments = _Experiments(place, resolve_settings(preset, "paper", config, overrides))
    with place.lock("reproduce"), experiments.dataset.in_use():
        build(experiments.dataset)
        uri = experiments.paper_model()
        outcomes = {"paper": experiments.paper(uri), **experiments.baselines()}
        outcomes |= {method: experiments.gan(method) for method in variants.GAN_CHOICES}
        results: dict[str, Any] = {
            "model": uri,
            "preset": experiments.settings.preset,
            "shapes": experiments.dataset.lineage()["shapes"],
            "ablations": experiments.ablations(),
            **{method: outcome.figures for method, outcome in outcomes.items()},
        }
        exhibits = {method: outcome.exhibit for method, outcome in outcomes.items()}
        page = render_reproduction(results, exhibits, outcomes["paper"].pictures)
        files = dict(zip(REPORT_FILES, (page, json.dumps(results, indent=2)), strict=True))
        write_files(out, files, force)
        with experiments.registry.run("reproduction report", {"model": uri}) as run:
            run.log_files(files)
        for folder in experiments.finished:
            shutil.rmtree(folder)
    return results
