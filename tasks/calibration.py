"""The tasks of calibration: training a round, registering its evaluator, and promoting that on held-out error."""

from functools import partial
from pathlib import Path

from prefect import task
from prefect.cache_policies import NO_CACHE

from airfoilgen.aero.calibrated import Calibrated
from airfoilgen.base.hardware import choose_device
from airfoilgen.calibration.card import evaluator_card
from airfoilgen.calibration.errors import held_out_errors, objections
from airfoilgen.calibration.training import train_evaluator
from airfoilgen.storage.calibration import Round
from airfoilgen.storage.registry import CHAMPION, EVALUATOR_NAME, Registry
from airfoilgen.storage.tracking import Run
from airfoilgen.tasks.promotion import WORSE_THAN_PARENT, Comparison, give_verdict
from airfoilgen.tasks.retries import RETRIES
from airfoilgen.training.loop import Checkpoints


@task(name="calibrate", task_run_name="train round {planned.number}", cache_policy=NO_CACHE, **RETRIES)
def train_round(planned: Round, checkpoints: Path, run: Run) -> Calibrated:
    """Train the round's evaluator unless it is stored, with its checkpoint under `checkpoints`."""
    settings, name = planned.settings, f"round-{planned.number}"
    evaluator = planned.evaluator()
    if evaluator is None:
        rows, path = planned.rows(), checkpoints / planned.training_key() / f"{name}.safetensors"
        saving = Checkpoints(path, settings.train.checkpoint_seconds, partial(run.log_curve, f"{name}/"))
        device = choose_device(settings.train.device)
        evaluator = train_evaluator(planned.start, rows, settings.calibrate, planned.share, saving, device)
        stems = [shard.stem for shard in planned.shards]
        evaluator.card = evaluator_card(evaluator, planned.start, rows, settings, stems)
        evaluator.save(planned.folder)
    run.log_scores({f"{name}/errors": evaluator.card["errors"]["calibrated"]["all"]})
    return evaluator


@task(name="register", cache_policy=NO_CACHE)
def register_evaluator(evaluator: Calibrated, planned: Round, parent: str, run: Run, registry: Registry) -> int:
    """`parent` is what the registry calls the start. Without a champion, that is the evaluator's rival."""
    errors = evaluator.card["errors"]
    tags = {
        "preset": planned.settings.preset,
        "origin": "calibrate",
        "parent": parent,
        "dataset": evaluator.card["dataset"]["digest"],
        "evaluator": evaluator.key,
        "cd_median": f"{errors['calibrated']['all']['cd_median']:.4f}",
    }
    found = objections(errors["calibrated"], errors["start"])
    if found and CHAMPION not in registry.aliases(EVALUATOR_NAME):
        tags[WORSE_THAN_PARENT] = "\n".join(f"{one} for its parent, {parent}" for one in found)
    return registry.register_evaluator(run, evaluator, tags)


@task(name="promote", task_run_name="promote version {version}", cache_policy=NO_CACHE, **RETRIES)
def promote_evaluator(version: int, planned: Round, registry: Registry) -> None:
    """Give the version its verdict, by its errors and the champion's on this round's validation split."""

    def compare(challenger: str, champion: str) -> Comparison:
        held_out = planned.rows().filter(split="validation")
        ours, theirs = (held_out_errors(registry.pull_calibrated(uri), held_out) for uri in (challenger, champion))
        return Comparison(objections(ours, theirs), ours, theirs)

    give_verdict(registry, EVALUATOR_NAME, version, compare)
