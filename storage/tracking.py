"""MLflow's tracking store, and the runs that are logged in it."""

import json
import logging
import os
import re
import sqlite3
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

import mlflow
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param
from mlflow.exceptions import MlflowException

from airfoilgen.base.errors import InputError
from airfoilgen.files.folder import write_files
from airfoilgen.storage.workspace import Workspace

EXPERIMENT = "airfoilgen"
# The columns in which MLflow keeps absolute paths.
_LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}

logging.getLogger("mlflow").setLevel(os.environ.get("MLFLOW_LOGGING_LEVEL", "ERROR").upper())
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")


def without_credentials(text: str) -> str:
    """Text in which no address has a user name or password."""
    return re.sub(r"://\S*@", "://", text)


def _follow_move(workspace: Workspace) -> None:
    """Point the database at this workspace's artifacts, if it was moved or copied from elsewhere."""
    here = workspace.artifacts.as_uri()
    with closing(sqlite3.connect(workspace.database, timeout=60)) as database, database:
        query = (
            "SELECT artifact_location FROM experiments WHERE name = ? AND artifact_location LIKE 'file:%/mlartifacts'"
        )
        for (there,) in database.execute(query, [EXPERIMENT]).fetchall():
            for table, column in _LOCATIONS.items() if there != here else ():
                database.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:there) + 1)"
                    f" WHERE instr({column}, :there) = 1",
                    {"here": here, "there": there},
                )


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from _flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [(prefix + key, value)]


class Tracking:
    """The store that MLFLOW_TRACKING_URI names, or else the workspace's own."""

    def __init__(self, workspace: Workspace) -> None:
        own = f"sqlite:///{workspace.database}"
        self.workspace, self.uri = workspace, os.environ.get("MLFLOW_TRACKING_URI") or own
        if self.uri == own:
            with workspace.lock("registry"):
                self.client.get_experiment_by_name(EXPERIMENT)
                _follow_move(workspace)
        else:
            self._check_reachable()

    def _check_reachable(self) -> None:
        # By default MLflow retries for minutes, which suits a run under way but not a wrong address.
        try:
            with patch.dict(os.environ, MLFLOW_HTTP_REQUEST_MAX_RETRIES="1"):
                self.client.search_registered_models(max_results=1)
        except MlflowException as error:
            cause = without_credentials(f"{self.uri}, which cannot be used: {error.message[:200]}")
            raise InputError(f"MLFLOW_TRACKING_URI is {cause}") from None

    @classmethod
    def existing(cls, workspace: Workspace) -> Self:
        if not os.environ.get("MLFLOW_TRACKING_URI") and not workspace.database.exists():
            raise InputError(
                f"{workspace.root} has no registry; run `airfoilgen run`, or set --workspace or MLFLOW_TRACKING_URI"
            )
        return cls(workspace)

    @property
    def client(self) -> mlflow.MlflowClient:
        return mlflow.MlflowClient(self.uri, self.uri)

    @contextmanager
    def as_default(self) -> Iterator[None]:
        """For MLflow's functions that take no address. The caller's own setting comes back afterwards."""
        before = os.environ.get("MLFLOW_TRACKING_URI")
        mlflow.set_tracking_uri(self.uri)
        try:
            yield
        finally:
            mlflow.set_tracking_uri(before)  # type: ignore[arg-type]  # None unsets it

    def experiment_id(self) -> str:
        with self.workspace.lock("registry"):
            if experiment := self.client.get_experiment_by_name(EXPERIMENT):
                return experiment.experiment_id
            # A server knows where its artifacts go; a database would put them under the current folder.
            location = self.workspace.artifacts.as_uri() if self.uri.startswith("sqlite") else None
            return self.client.create_experiment(EXPERIMENT, location)

    @contextmanager
    def run(self, name: str, settings: Mapping[str, Any]) -> Iterator["Run"]:
        run_id = self.client.create_run(self.experiment_id(), run_name=name).info.run_id
        status = "FAILED"
        try:
            self.client.log_batch(run_id, params=[Param(key, str(value)) for key, value in _flatten(settings)])
            yield Run(self, run_id)
            status = "FINISHED"
        finally:
            self.client.set_terminated(run_id, status)


class Run:
    def __init__(self, tracking: Tracking, run_id: str) -> None:
        self.tracking, self.id = tracking, run_id

    def log_curve(self, prefix: str, points: Iterable[Mapping[str, float]]) -> None:
        """Each point holds metrics, and may name its `step`."""
        now = int(time.time() * 1000)
        metrics = [
            Metric(prefix + name, value, now, int(point.get("step", 0)))
            for point in points
            for name, value in point.items()
            if name != "step"
        ]
        self.tracking.client.log_batch(self.id, metrics)

    def log_scores(self, scores: Mapping[str, Any]) -> None:
        self.log_curve("", [{name: value for name, value in _flatten(scores) if isinstance(value, int | float)}])

    def log_json(self, name: str, content: Mapping[str, Any]) -> None:
        self.tracking.client.log_dict(self.id, dict(content), name)

    def log_files(self, files: Mapping[str, str | bytes]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            self.tracking.client.log_artifacts(self.id, str(write_files(Path(scratch), files, False)))

    def log_dataset(self, lineage: Mapping[str, Any], location: str) -> None:
        source = json.dumps({"uri": location})
        profile = json.dumps({"num_rows": lineage["shapes"]})
        dataset = Dataset(
            "airfoils", lineage["digest"], "s3" if "://" in location else "local", source, profile=profile
        )
        self.tracking.client.log_inputs(self.id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])])
        self.log_json("lineage.json", lineage)
