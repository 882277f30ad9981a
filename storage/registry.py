"""The model registry: versions and their aliases. A generator's is a pyfunc model, and an evaluator's is its files."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version as installed
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from airfoilgen.aero.calibrated import Calibrated, DamagedEvaluator
from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.base.errors import InputError
from airfoilgen.models.bundle import Bundle, DamagedModel
from airfoilgen.models.card import Card
from airfoilgen.storage import served
from airfoilgen.storage.carried_code import copy_package
from airfoilgen.storage.tracking import Run, Tracking

CHAMPION, CHALLENGER = "champion", "challenger"
# A version's `verdict` tag.
PENDING, PROMOTED, REJECTED = "pending", "promoted", "rejected"
EVALUATOR_NAME = "airfoilgen-evaluator"
MODEL_NAMES = ("airfoilgen", "airfoilgen-paper", EVALUATOR_NAME)
# Where a version keeps our files. MLflow chooses `data` for a pyfunc model's.
_FILES = "data/bundle"
_URI = re.compile(r"models:/(?P<name>[^/@]+)(@(?P<alias>[\w-]+)|/(?P<version>\d+|latest))")
_REQUIREMENTS = ("mlflow", "neuralfoil", "numpy", "pandas", "polars", "pydantic", "safetensors", "scipy", "torch")


def address_of(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"


class Registry(Tracking):
    def register(self, run: Run, folder: Path, name: str, tags: Mapping[str, Any]) -> int:
        """Log the bundle in `folder` as a pyfunc model, and return its new version, which becomes the challenger."""
        packages = list(_REQUIREMENTS)
        if Bundle.load(folder).generator.architecture.autoencoder.kind == "transformer":
            packages.append("vector-quantize-pytorch")
        # A local label such as +cpu exists on no index.
        requirements = [f"{package}=={installed(package).partition('+')[0]}" for package in packages]
        with tempfile.TemporaryDirectory() as scratch:
            model = Path(scratch) / "model"
            mlflow.pyfunc.save_model(
                str(model),
                loader_module=served.__name__,
                data_path=str(shutil.copytree(folder, Path(scratch) / "bundle")),
                code_paths=[str(copy_package(Path(scratch)))],
                signature=served.SIGNATURE,
                input_example=served.EXAMPLE,
                pip_requirements=requirements,
            )
            return self._add_version(run, model, name, "Aerodynamic requirements in, valid airfoils out.", tags)

    def register_evaluator(self, run: Run, evaluator: Calibrated, tags: Mapping[str, Any]) -> int:
        with tempfile.TemporaryDirectory() as scratch:
            model = Path(scratch)
            evaluator.save(model / _FILES)
            mlflow.models.Model().add_flavor("airfoilgen_evaluator", data=_FILES).save(str(model / "MLmodel"))
            return self._add_version(run, model, EVALUATOR_NAME, "NeuralFoil, calibrated to XFoil.", tags)

    def _add_version(self, run: Run, model: Path, name: str, description: str, tags: Mapping[str, Any]) -> int:
        logged = self.client.create_logged_model(self.experiment_id(), name, run.id)
        self.client.log_model_artifacts(logged.model_id, str(model))
        self.client.finalize_logged_model(logged.model_id, "READY")
        self.client.log_outputs(run.id, [mlflow.entities.LoggedModelOutput(logged.model_id, 0)])
        if not self.client.search_registered_models(f"name = '{name}'"):
            self.client.create_registered_model(name, description=description)
        labels = {key: str(value) for key, value in tags.items()} | {"verdict": PENDING}
        with self.as_default():
            made = self.client.create_model_version(
                name, f"models:/{logged.model_id}", run.id, labels, model_id=logged.model_id
            )
        self.client.set_registered_model_alias(name, CHALLENGER, made.version)
        return int(made.version)

    def versions(self, name: str) -> list[ModelVersion]:
        """Oldest first."""
        found, token = list[ModelVersion](), None
        while True:
            found += (page := self.client.search_model_versions(f"name = '{name}'", page_token=token))
            if not (token := page.token):
                return sorted(found, key=lambda version: int(version.version))

    def aliases(self, name: str) -> dict[str, int]:
        models = self.client.search_registered_models(f"name = '{name}'")
        return {alias: int(version) for model in models for alias, version in model.aliases.items()}

    def run_of(self, version: ModelVersion) -> Run:
        return Run(self, str(version.run_id))

    def awaiting_verdict(self, name: str) -> list[ModelVersion]:
        """The versions that are registered but not yet judged, oldest first."""
        challenger = self.aliases(name).get(CHALLENGER)

        def awaits(version: ModelVersion) -> bool:
            if "verdict" in version.tags:
                return version.tags["verdict"] == PENDING
            # Release 0.1 tagged no verdict, and finished a version's run only when it had one.
            if int(version.version) != challenger:
                return False
            return self.client.get_run(self.run_of(version).id).info.status != "FINISHED"

        return list(filter(awaits, self.versions(name)))

    def record_verdict(self, name: str, version: int, verdict: str, reason: str) -> None:
        # The verdict comes last, so that a version that has one also has its reason.
        self.client.set_model_version_tag(name, str(version), "reason", reason)
        self.client.set_model_version_tag(name, str(version), "verdict", verdict)

    def objections(self, uri: str) -> list[str]:
        """Why a version that has its verdict was not promoted. There are none if it was."""
        tags = self.resolve(uri).tags
        return tags["reason"].split("; ") if tags["verdict"] == REJECTED else []

    def promote(self, name: str, version: int, reason: str = "by hand") -> None:
        """Make the version the champion, unless it is damaged."""
        self._checked_card(f"models:/{name}/{version}")
        self.client.set_registered_model_alias(name, CHAMPION, str(version))
        if self.aliases(name).get(CHALLENGER) == version:
            self.client.delete_registered_model_alias(name, CHALLENGER)
        self.record_verdict(name, version, PROMOTED, reason)

    def resolve(self, uri: str) -> ModelVersion:
        if not (parts := _URI.fullmatch(uri)):
            raise InputError(f"{uri} is not a registry address; write models:/NAME@ALIAS or models:/NAME/VERSION")
        try:
            if parts["alias"]:
                return self.client.get_model_version_by_alias(parts["name"], parts["alias"])
            if parts["version"] == "latest" and (versions := self.versions(parts["name"])):
                return versions[-1]
            return self.client.get_model_version(parts["name"], parts["version"])
        except MlflowException as error:
            raise InputError(f"{uri}: {error.message.rstrip('.')}; see `airfoilgen models list`") from None

    def pinned(self, source: str) -> tuple[str, str]:
        """A parent's source, and its name in a child's tags. A registered one goes by number, since an alias moves."""
        if not source.startswith("models:"):
            return source, Path(source).resolve().name
        address = address_of(self.resolve(source))
        return address, address

    @contextmanager
    def _downloaded(self, version: ModelVersion) -> Iterator[Path]:
        location = self.client.get_model_version_download_uri(version.name, version.version)
        stored = f"{location}/{_FILES}"
        with tempfile.TemporaryDirectory() as scratch, self.as_default():
            try:
                folder = mlflow.artifacts.download_artifacts(stored, dst_path=scratch)
            except MlflowException, OSError:
                # If it is the store that fails, so does this.
                if mlflow.artifacts.list_artifacts(stored):
                    raise
                raise DamagedModel(f"{address_of(version)} has lost its files; use another version") from None
            yield Path(folder)

    def pull(self, uri: str) -> Bundle:
        """A generator's weights and card. The code stored with it is not run."""
        version = self.resolve(uri)
        if version.name == EVALUATOR_NAME:
            raise InputError(f"{uri} is an evaluator, not a generator; give it as the evaluator")
        with self._downloaded(version) as folder:
            return Bundle.load(folder, address_of(version))

    def pull_calibrated(self, uri: str) -> Calibrated:
        version = self.resolve(uri)
        with self._downloaded(version) as folder:
            try:
                return Calibrated.load(folder)
            except DamagedEvaluator:
                raise DamagedModel(f"{address_of(version)} is damaged; use another version") from None

    def pull_evaluator(self, uri: str) -> Surrogate:
        """A registered evaluator, or the one that a registered generator carries."""
        if self.resolve(uri).name == EVALUATOR_NAME:
            return self.pull_calibrated(uri)
        return self.pull(uri).generator.evaluator

    def _checked_card(self, uri: str) -> Any:
        if self.resolve(uri).name == EVALUATOR_NAME:
            return self.pull_calibrated(uri).card
        return self.pull(uri).card

    def card(self, uri: str) -> Card | None:
        """The version's card, or None if the version is damaged. An evaluator's has other keys, but `dataset` too."""
        try:
            return self._checked_card(uri)
        except DamagedModel:
            return None

    def shards_of(self, version: ModelVersion) -> list[str]:
        """The stems of the shards that a version was trained on. For a damaged one, its run may still have them."""
        if card := self.card(address_of(version)):
            return card["dataset"]["shards"]
        run = self.run_of(version)
        if "lineage.json" not in [entry.path for entry in self.client.list_artifacts(run.id)]:
            return []
        with self.as_default():
            return mlflow.artifacts.load_dict(f"runs:/{run.id}/lineage.json")["shards"]
