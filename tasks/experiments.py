"""The tasks that measure a trained model, or train and measure a GAN, for the paper's tables."""

from functools import partial
from pathlib import Path

from prefect import task
from prefect.cache_policies import NO_CACHE

from airfoilgen.config.settings import Settings, digest
from airfoilgen.evaluation.experiments import Outcome, paper_experiments, rival_experiments
from airfoilgen.evaluation.scores import Sampler, reconstruction, sampler_of
from airfoilgen.evaluation.variants import GanChoice, accuracy_by_guidance, budget, gan_fault
from airfoilgen.models.bundle import Bundle
from airfoilgen.models.card import ReconstructionScores
from airfoilgen.models.generator import Generator
from airfoilgen.report import plots
from airfoilgen.rivals.gans import Gan
from airfoilgen.rivals.training import gan_sampler, train_gan
from airfoilgen.storage.dataset import Dataset
from airfoilgen.storage.tracking import Run
from airfoilgen.training.data import TrainingData
from airfoilgen.training.loop import Checkpoints


def _generator(model: Path, data: TrainingData) -> Generator:
    return Bundle.load(model).generator.to(data.device)


def _logged(outcome: Outcome, run: Run) -> Outcome:
    run.log_scores(outcome.figures)
    run.log_files({f"plots/{name}.png": plots.image(figure) for name, figure in outcome.pictures.items()})
    return outcome


@task(name="reconstruct", cache_policy=NO_CACHE)
def reconstruct(model: Path, dataset: Dataset, run: Run) -> ReconstructionScores:
    data = dataset.training_data()
    scores = reconstruction(_generator(model, data), data.held_out("test").ordinates)
    run.log_scores(scores)
    return scores


@task(name="try guidance", cache_policy=NO_CACHE)
def try_guidance(model: Path, dataset: Dataset, run: Run) -> dict[float, float]:
    generator = _generator(model, dataset.training_data())
    accuracy = accuracy_by_guidance(generator, dataset.settings.reproduce.trial_samples_per_class)
    run.log_scores({f"accuracy_at_guidance_{omega:g}": share for omega, share in accuracy.items()})
    return accuracy


@task(name="experiments", task_run_name="experiments on the paper's model", cache_policy=NO_CACHE)
def measure_paper(model: Path, dataset: Dataset, run: Run) -> Outcome:
    data, sizes = dataset.training_data(), dataset.settings.reproduce
    generator = _generator(model, data)
    outcome = paper_experiments(generator, data, sizes.samples_per_class, sizes.unconditional)
    outcome.figures["budget"] = budget(generator, dataset.settings, data)
    return _logged(outcome, run)


def _measure_rival(
    trained: Generator | Gan, sampler: Sampler, data: TrainingData, settings: Settings, run: Run
) -> Outcome:
    sizes = settings.reproduce
    outcome = rival_experiments(sampler, data, sizes.baseline_samples_per_class, sizes.unconditional)
    outcome.figures["budget"] = budget(trained, settings, data)
    return _logged(outcome, run)


@task(name="experiments", task_run_name="experiments on coordinate diffusion", cache_policy=NO_CACHE)
def measure_baseline(model: Path, dataset: Dataset, run: Run, guidance: float) -> Outcome:
    data = dataset.training_data()
    generator = _generator(model, data)
    return _measure_rival(generator, sampler_of(generator, guidance), data, dataset.settings, run)


def _trained_gan(choice: GanChoice, dataset: Dataset, data: TrainingData, run: Run, checkpoints: Path) -> Gan:
    settings = dataset.settings
    draws = settings.model.diffusion.margin, settings.model.diffusion.null_share
    key = digest(str(choice), settings.train.seed, settings.train.denoiser, *draws, dataset.digest)
    path = checkpoints / key / "gan.safetensors"
    saving = Checkpoints(path, settings.train.checkpoint_seconds, partial(run.log_curve, "gan/"))
    return train_gan(partial(choice.kind, choice.value), data, settings, saving)


@task(name="try GAN", cache_policy=NO_CACHE)
def try_gan(choice: GanChoice, dataset: Dataset, run: Run, checkpoints: Path) -> float:
    data, settings = dataset.training_data(), dataset.settings
    gan = _trained_gan(choice, dataset, data, run, checkpoints)
    fault = gan_fault(gan, gan_sampler(gan, data, settings), data, settings.reproduce.trial_samples_per_class)
    run.log_scores({"trial_fault": fault})
    return fault


@task(name="experiments", task_run_name="train a GAN, and its experiments", cache_policy=NO_CACHE)
def measure_gan(choice: GanChoice, dataset: Dataset, run: Run, checkpoints: Path) -> Outcome:
    data, settings = dataset.training_data(), dataset.settings
    gan = _trained_gan(choice, dataset, data, run, checkpoints)
    return _measure_rival(gan, gan_sampler(gan, data, settings), data, settings, run)
