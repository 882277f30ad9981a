"""The calibration flow: rounds of XFoil shards and training, then registration and promotion of the evaluator."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from prefect import get_run_logger

from airfoilgen.aero.calibrated import Calibrated
from airfoilgen.aero.xfoil.process import require_xfoil
from airfoilgen.api.evaluators import load_start
from airfoilgen.calibration.card import described_settings
from airfoilgen.calibration.errors import Errors
from airfoilgen.config.presets import resolve_settings
from airfoilgen.config.settings import Settings, digest
from airfoilgen.flows.common import workflow
from airfoilgen.flows.fan_out import build_stages
from airfoilgen.storage.calibration import Calibration, Round, keep_while_unfinished
from airfoilgen.storage.registry import EVALUATOR_NAME, Registry, address_of
from airfoilgen.storage.simulate_stage import SIMULATE
from airfoilgen.storage.tracking import Run
from airfoilgen.storage.workspace import Workspace
from airfoilgen.tasks.calibration import promote_evaluator, register_evaluator, train_round


class CalibrationOutcome(TypedDict):
    # The simulate stage's status.
    simulated: dict[str, Any]
    name: str
    version: int
    # False if an earlier run had registered these very weights.
    is_new: bool
    # As in the evaluator's card.
    errors: dict[str, Errors]
    # Why it was not promoted. There are none if it was.
    objections: list[str]


def _run_rounds(calibration: Calibration, checkpoints: Path, run: Run) -> tuple[Round, Calibrated]:
    """The last round and its evaluator. Whatever is done already is not redone."""
    planned = calibration.first_round()
    while True:
        keep_while_unfinished(planned, checkpoints)
        built = build_stages(planned, planned.stages)
        evaluator = train_round(planned, checkpoints, run)
        error = evaluator.card["errors"]["calibrated"]["all"]["cd_median"]
        get_run_logger().info(f"Round {planned.number}: built {len(built)} shards; median drag error {error:.2%}")
        if (following := calibration.round_after(planned)) is None:
            return planned, evaluator
        planned = following


def _version_of(evaluator: Calibrated, registry: Registry) -> int | None:
    """The version that an earlier run made of these very weights, if it is sound."""
    for version in reversed(registry.versions(EVALUATOR_NAME)):
        if version.tags.get("evaluator") == evaluator.key and registry.card(address_of(version)):
            return int(version.version)
    return None


@workflow(name="airfoilgen-calibrate")
def calibration_flow(
    workspace: Path | None = None,
    preset: str | None = None,
    recipe: str | None = None,
    config: Path | None = None,
    overrides: Sequence[str] = (),
) -> CalibrationOutcome:
    """Simulate sections in XFoil, fine-tune an evaluator on them in rounds, and register it."""
    place, settings = Workspace.at(workspace), resolve_settings(preset, recipe, config, overrides)
    require_xfoil()
    with place.lock("calibration"):
        registry = Registry(place)
        source, parent = registry.pinned(settings.calibrate.start)
        calibration = Calibration(place, settings, load_start(source, place.root))
        described = described_settings(settings, calibration.start)
        checkpoints = place.checkpoints / digest(described)
        with registry.run(f"calibrate-{settings.preset}", described) as run:
            last, evaluator = _run_rounds(calibration, checkpoints, run)
            run.log_dataset(evaluator.card["dataset"], last.store.location, counted="points")
            run.log_scores({"errors": evaluator.card["errors"]})
            run.log_json("errors.json", evaluator.card["errors"])
            earlier = _version_of(evaluator, registry)
            version = earlier or register_evaluator(evaluator, last, parent, run, registry)
        # A killed run may have left a version too.
        for waiting in registry.awaiting_verdict(EVALUATOR_NAME):
            promote_evaluator(int(waiting.version), last, registry)
        shutil.rmtree(checkpoints)
    return {
        "simulated": last.simulated_status(),
        "name": EVALUATOR_NAME,
        "version": version,
        "is_new": earlier is None,
        "errors": evaluator.card["errors"],
        "objections": registry.objections(f"models:/{EVALUATOR_NAME}/{version}"),
    }


def simulate_again(workspace: Workspace, settings: Settings, number: int | None) -> dict[str, Any]:
    """Redo one simulate shard, or all that are known. Returns the stage's status, with what was `built`."""
    require_xfoil()
    calibration = Calibration(workspace, settings, load_start(settings.calibrate.start, workspace.root))
    with workspace.lock("calibration"):
        planned = calibration.latest_round()
        built = build_stages(planned, planned.stages, planned.select(SIMULATE.name, number))
        # Rows that have changed undo their round's training, and with it the plan of the rounds after.
        return {**calibration.latest_round().simulated_status(), "built": [str(shard) for shard in built]}
