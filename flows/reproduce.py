"""The paper's experiments, each as an MLflow run, and one report of them all."""

import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from airfoilgen.config.presets import Layer, adjust, resolve_settings, shortened
from airfoilgen.config.settings import Settings
from airfoilgen.files.folder import check_free, write_files
from airfoilgen.flows.common import workflow
from airfoilgen.flows.dataset import build
from airfoilgen.flows.training import fit, train_and_register
from airfoilgen.report.reproduction import render_reproduction
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.registry import Registry
from airfoilgen.storage.tracking import Run
from airfoilgen.storage.workspace import Workspace
from airfoilgen.tasks.experiments import reconstruct, run_experiments, try_guidance
from airfoilgen.training.stages import stages_of
from airfoilgen.training.start import starting_bundle

T = TypeVar("T")
REPORT_FILES = ("report.html", "results.json")

ABLATIONS: dict[str, Layer] = {
    "whole": {},
    "without the quantiser": {"model.autoencoder.quantiser": False},
    "without the auxiliary loss": {"model.autoencoder.auxiliary_weight": 0},
}
# The same denoiser on the ordinates of 32 stations a side. Its tuning may give it the coordinates that ours has.
BASELINE: Layer = {"model.autoencoder": {"kind": "none", "latent_size": 64}}
BASELINE_TRIALS: dict[str, Layer] = {
    "ordinates, spread 1": {"model.diffusion": {"latent_power": None, "latent_scale": 1}},
    "ordinates, spread 5": {"model.diffusion": {"latent_power": None, "latent_scale": 5}},
    "principal components": {},
}


class _Experiments:
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self.workspace, self.settings, self.registry = workspace, settings, Registry(workspace)
        self.dataset = Dataset(workspace, settings)
        self.scratch = workspace.checkpoints / "reproduce"
        self.finished: set[Path] = {self.scratch}

    def train(self, name: str, settings: Settings, last_stage: str, measure: Callable[[Path, Dataset, Run], T]) -> T:
        """Train a variant as far as one stage and measure it, in one run."""
        dataset, stages = Dataset(self.workspace, settings), stages_of(settings)
        start = starting_bundle(settings, dataset.lineage(), None, "reproduce")
        with self.registry.run(name, start.card["settings"]) as run:
            model = fit(self.workspace, dataset, run, start, stages[: stages.index(last_stage) + 1])
            self.finished.add(model.parent)
            return measure(model, dataset, run)

    def paper_model(self) -> str:
        """The registered model of these very settings, trained now if there is none."""
        name, key = (
            self.settings.model_name,
            starting_bundle(self.settings, self.dataset.lineage(), None, "").card["training_key"],
        )
        for version in reversed(self.registry.versions(name)):
            if self.registry.pull(uri := f"models:/{name}/{version.version}").card["training_key"] == key:
                return uri
        return f"models:/{name}/{train_and_register(self.workspace, self.settings, None, 'train')['version']}"

    def paper(self, uri: str) -> dict[str, Any]:
        self.registry.pull(uri).save(model := self.scratch / "paper")
        with self.registry.run("tables 2 to 7", {"model": uri}) as run:
            return run_experiments(
                "paper", model, self.dataset, run, self.scratch, self.settings.reproduce.samples_per_class
            )

    def ablations(self) -> dict[str, Any]:
        short = shortened(self.settings, ["autoencoder"], self.settings.reproduce.ablation_share)
        return {
            name: self.train(f"table 1: {name}", adjust(short, layer), "autoencoder", reconstruct)
            for name, layer in ABLATIONS.items()
        }

    def baseline(self) -> dict[str, Any]:
        raw, budget = adjust(self.settings, BASELINE), self.settings.reproduce
        short = shortened(raw, ["denoiser"], budget.trial_share)
        trials: list[dict[str, Any]] = [
            {"coordinates": name, "guidance": omega, "accuracy": accuracy}
            for name, layer in BASELINE_TRIALS.items()
            for omega, accuracy in self.train(
                f"baseline trial: {name}", adjust(short, layer), "denoiser", try_guidance
            ).items()
        ]
        best = max(trials, key=lambda trial: trial["accuracy"])

        def measure(model: Path, dataset: Dataset, run: Run) -> dict[str, Any]:
            return run_experiments(
                "baseline", model, dataset, run, self.scratch, budget.baseline_samples_per_class, best["guidance"]
            )

        return {
            "tuning": trials,
            **self.train("baseline", adjust(raw, BASELINE_TRIALS[best["coordinates"]]), "denoiser", measure),
        }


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
    with place.lock("reproduce"):
        experiments = _Experiments(place, resolve_settings(preset, "paper", config, overrides))
        build(experiments.dataset)
        uri = experiments.paper_model()
        results = {
            "model": uri,
            "preset": experiments.settings.preset,
            "shapes": experiments.dataset.lineage()["shapes"],
        }
        results |= {
            "paper": experiments.paper(uri),
            "ablations": experiments.ablations(),
            "baseline": experiments.baseline(),
        }

        pictures = {path.stem: path.read_bytes() for path in sorted(experiments.scratch.glob("*.png"), reverse=True)}
        files = dict(
            zip(REPORT_FILES, (render_reproduction(results, pictures), json.dumps(results, indent=2)), strict=True)
        )
        write_files(out, files, force)
        with experiments.registry.run("reproduction report", {"model": uri}) as run:
            run.log_files(files)
        for folder in experiments.finished:
            shutil.rmtree(folder)
    return results
