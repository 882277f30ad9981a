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
from airfoilgen.models.bundle import Bundle
from airfoilgen.storage import served
from airfoilgen.storage.carried_code import copy_package
from airfoilgen.storage.tracking import Run, Tracking

CHAMPION, CHALLENGER = "champion", "challenger"
MODEL_NAMES = ("airfoilgen", "airfoilgen-paper")
_URI = re.compile(r"models:/(?P<name>[^/@]+)(@(?P<alias>[\w-]+)|/(?P<version>\d+|latest))")
_REQUIREMENTS = ("mlflow", "neuralfoil", "numpy", "pandas", "polars", "pydantic", "safetensors", "scipy", "torch")


class Registry(Tracking):
    def register(self, run: Run, folder: Path, name: str, tags: Mapping[str, Any]) -> int:
        """Log the bundle in `folder` as a pyfunc model, and return its new version, which becomes the challenger."""
        uses_quantiser = Bundle.load(folder).generator.architecture.autoencoder.kind == "transformer"
        packages = [*_REQUIREMENTS, *["vector-quantize-pytorch"] * uses_quantiser]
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
        labels = {key: str(value) for key, value in tags.items()}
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

    def promote(self, name: str, version: int) -> None:
        self.resolve(f"models:/{name}/{version}")
        self.client.set_registered_model_alias(name, CHAMPION, str(version))
        if self.aliases(name).get(CHALLENGER) == version:
            self.client.delete_registered_model_alias(name, CHALLENGER)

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
        with tempfile.TemporaryDirectory() as scratch, self.as_default():
            folder = mlflow.artifacts.download_artifacts(f"{location}/data/bundle", dst_path=scratch)
            return Bundle.load(Path(folder))
