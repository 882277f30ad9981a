"""`load`: a model from the package, a folder or the registry."""

from pathlib import Path

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.api.evaluators import load_evaluator
from airfoilgen.api.model import Model
from airfoilgen.base.hardware import choose_device
from airfoilgen.models.bundle import PACKAGED, Bundle
lazy from airfoilgen.storage.registry import Registry
lazy from airfoilgen.storage.workspace import Workspace


def load(
    source: str | Path | None = None,
    *,
    workspace: str | Path | None = None,
    device: str = "auto",
    evaluator: str | Path | Surrogate | None = None,
) -> Model:
    """The packaged model, the one in a folder, or one in the registry, such as "models:/airfoilgen@champion".

    The registry is the one that MLFLOW_TRACKING_URI names, or else that of `workspace`. `evaluator` gives the figures
    in place of the one that the model was tuned through: "calibrated", "neuralfoil", a folder or a registry address.
    """
    if isinstance(source, str) and source.startswith("models:"):
        bundle = Registry.existing(Workspace.at(workspace)).pull(source)
    else:
        bundle = Bundle.load(PACKAGED if source in (None, "packaged") else Path(str(source)).expanduser())
    if evaluator is not None:
        bundle.generator.evaluator = load_evaluator(evaluator, workspace=workspace)
    bundle.generator.to(choose_device(device))
    return Model(bundle)
