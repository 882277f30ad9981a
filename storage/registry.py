"""The model registry: versions, their aliases, and the pyfunc model that each one is."""

import re
import shutil
import tempfile
from collections.abc import Mapping
from importlib.metadata import version as installed
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from airfoilgen.base.errors import InputError
from airfoilgen.models.bundle import Bundle, DamagedModel
from airfoilgen.models.card import Card
from airfoilgen.storage import served
from airfoilgen.storage.carried_code import copy_package
from airfoilgen.storage.tracking import Run, Tracking

CHAMPION, CHALLENGER = "champion", "challenger"
# A version's `verdict` tag.
PENDING, PROMOTED, REJECTED = "pending", "promoted", "rejected"
MODEL_NAMES = ("airfoilgen", "airfoilgen-paper")
_URI = re.compile(r"models:/(?P<name>[^/@]+)(@(?P<alias>[\w-]+)|/(?P<version>\d+|latest))")
_REQUIREMENTS = ("mlflow", "neuralfoil", "numpy", "pandas", "polars", "pydantic", "safetensors", "scipy", "torch")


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
            logged = self.client.create_logged_model(self.experiment_id(), name, run.id)
            self.client.log_model_artifacts(logged.model_id, str(model))
        self.client.finalize_logged_model(logged.model_id, "READY")
        self.client.log_outputs(run.id, [mlflow.entities.LoggedModelOutput(logged.model_id, 0)])
        if not self.client.search_registered_models(f"name = '{name}'"):
            self.client.create_registered_model(name, description="Aerodynamic requirements in, valid airfoils out.")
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

    def promote(self, name: str, version: int, reason: str = "by hand") -> None:
        """Make the version the champion, unless it is damaged."""
        self.pull(f"models:/{name}/{version}")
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

    def pull(self, uri: str) -> Bundle:
        """The version's weights and card. The code stored with it is not run."""
        version = self.resolve(uri)
        location = self.client.get_model_version_download_uri(version.name, version.version)
        name, stored = f"models:/{version.name}/{version.version}", f"{location}/data/bundle"
        with tempfile.TemporaryDirectory() as scratch, self.as_default():
            try:
                folder = mlflow.artifacts.download_artifacts(stored, dst_path=scratch)
            except (MlflowException, OSError):
                # If it is the store that fails, so does this.
                if mlflow.artifacts.list_artifacts(stored):
                    raise
                raise DamagedModel(f"{name} has lost its files; use another version") from None
            return Bundle.load(Path(folder), name)

    def card(self, uri: str) -> Card | None:
        """The version's card, or None if the version is damaged."""
        try:
            return self.pull(uri).card
        except DamagedModel:
            return None

    def shards_of(self, version: ModelVersion) -> list[str]:
        """The stems of the shards that a version was trained on. For a damaged one, its run may still have them."""
        if card := self.card(f"models:/{version.name}/{version.version}"):
            return card["dataset"]["shards"]
        run = self.run_of(version)
        if "lineage.json" not in [entry.path for entry in self.client.list_artifacts(run.id)]:
            return []
        with self.as_default():
            return mlflow.artifacts.load_dict(f"runs:/{run.id}/lineage.json")["shards"]
