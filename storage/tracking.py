"""MLflow's tracking store, and the runs that are logged in it."""

import json
import logging
import os
import re
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

import mlflow
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param
from mlflow.exceptions import MlflowException
from sqlalchemy import NullPool, create_engine

from airfoilgen.base.errors import InputError
from airfoilgen.files.folder import write_files
from airfoilgen.storage.faults import MLFLOW_FAULTS, cause_of
from airfoilgen.storage.liveness import Liveness
from airfoilgen.storage.login import login_for
from airfoilgen.storage.network import without_credentials
from airfoilgen.storage.workspace import Workspace

EXPERIMENT = "airfoilgen"
_SQLITE = "sqlite:///"
# The columns in which MLflow keeps absolute paths.
_LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}

# MLflow logs a traceback for an error that it also raises.
logging.getLogger("mlflow").setLevel(os.environ.get("MLFLOW_LOGGING_LEVEL", "CRITICAL").upper())
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")


_observer: ContextVar[Callable[[Run], None] | None] = ContextVar("observer", default=None)


@contextmanager
def observing_runs(observer: Callable[[Run], None]) -> Iterator[None]:
    """Call `observer` with each run as it begins."""
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)


def _is_database(uri: str) -> bool:
    return re.match(r"(sqlite|postgresql|mysql|mssql)[+:]", uri) is not None


def _absolute(uri: str) -> str:
    """The same store from any folder: servers and deployments' runs start elsewhere."""
    if uri.startswith(_SQLITE):
        return f"{_SQLITE}{Path(uri.removeprefix(_SQLITE)).absolute()}"
    return uri


def _follow_move(workspace: Workspace) -> None:
    """Point the database at this workspace's artifacts, if it was moved or copied from elsewhere."""
    here = workspace.artifacts.as_uri()
    with closing(sqlite3.connect(workspace.database, timeout=60)) as database, database:
        query = (
            "SELECT artifact_location FROM experiments WHERE name = ? AND artifact_location LIKE 'file:%/mlartifacts'"
        )
        for (there,) in database.execute(query, [EXPERIMENT]).fetchall():
            if there == here:
                continue
            for table, column in _LOCATIONS.items():
                database.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:there) + 1)"
                    f" WHERE instr({column}, :there) = 1",
                    {"here": here, "there": there},
                )


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


class Tracking:
    """The store that MLFLOW_TRACKING_URI names, or else the workspace's own."""

    def __init__(self, workspace: Workspace) -> None:
        own = f"{_SQLITE}{workspace.database}"
        self.workspace, self.uri = workspace, _absolute(os.environ.get("MLFLOW_TRACKING_URI") or own)
        self.liveness = Liveness(workspace, "mlflow")
        if self.uri == own:
            self._open_own()
        else:
            self._open_named()
        self.end_abandoned_runs()

    def _open_own(self) -> None:
        try:
            with self.workspace.lock("registry"):
                self.client.get_experiment_by_name(EXPERIMENT)
                _follow_move(self.workspace)
        except MLFLOW_FAULTS as error:
            raise OSError(f"the registry {self.workspace.database} cannot be used: {cause_of(error)}") from None

    def _open_named(self) -> None:
        try:
            if self._wants_login() and (login := login_for(self.uri, self.workspace)):
                self.uri = without_credentials(self.uri).replace("://", f"://{login}@", 1)
            self._check_answers()
        except (*MLFLOW_FAULTS, ImportError) as error:  # The last is a database's missing driver.
            named = without_credentials(self.uri)
            raise InputError(f"MLFLOW_TRACKING_URI is {named}, which cannot be used: {cause_of(error)}") from None

    def _wants_login(self) -> bool:
        try:
            self._check_answers()
        except MlflowException as error:
            if error.get_http_status_code() == HTTPStatus.UNAUTHORIZED:
                return True
            raise
        return False

    def _check_answers(self) -> None:
        # By default MLflow retries for minutes, which suits a run under way but not a wrong address.
        if _is_database(self.uri) and not self.uri.startswith(_SQLITE):
            create_engine(self.uri, poolclass=NullPool).connect().close()
        with patch.dict(os.environ, MLFLOW_HTTP_REQUEST_MAX_RETRIES="1"):
            self.client.search_registered_models(max_results=1)

    def end_abandoned_runs(self) -> None:
        """Mark as killed each run that began in this workspace, and lost its process before it ended."""
        for run_id in self.liveness.abandoned():
            try:
                status = self.client.get_run(run_id).info.status
            except MlflowException:
                continue  # It is in another store.
            if status == "RUNNING":
                self.client.set_terminated(run_id, "KILLED")
            self.liveness.forget(run_id)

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
            location = self.workspace.artifacts.as_uri() if _is_database(self.uri) else None
            return self.client.create_experiment(EXPERIMENT, location)

    @contextmanager
    def run(self, name: str, settings: Mapping[str, Any]) -> Iterator[Run]:
        run_id = self.client.create_run(self.experiment_id(), run_name=name).info.run_id
        with self.liveness.alive(run_id):
            try:
                self.client.log_batch(run_id, params=[Param(key, str(value)) for key, value in _flatten(settings)])
                run = Run(self, run_id)
                if observer := _observer.get():
                    observer(run)
                yield run
            except BaseException as error:
                # If the store is what failed, the first error says more, and the run is ended when it is next opened.
                with suppress(*MLFLOW_FAULTS):
                    self.client.set_terminated(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
                raise
            self.client.set_terminated(run_id, "FINISHED")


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

    def log_dataset(self, lineage: Mapping[str, Any], location: str, counted: str = "shapes") -> None:
        source = json.dumps({"uri": location})
        profile = json.dumps({"num_rows": lineage[counted]})
        dataset = Dataset(
            "airfoils", lineage["digest"], "s3" if "://" in location else "local", source, profile=profile
        )
        self.tracking.client.log_inputs(self.id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])])
        self.log_json("lineage.json", lineage)
