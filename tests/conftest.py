import os
import shutil
import tempfile
from unittest import mock

import pytest

# Prefect reads its settings when it is first imported, and no test may reach a developer's own servers.
for name in (
    "PREFECT_API_URL",
    "PREFECT_API_KEY",
    "PREFECT_API_AUTH_STRING",
    "MLFLOW_TRACKING_URI",
    "AIRFOILGEN_WORKSPACE",
):
    os.environ.pop(name, None)
os.environ["PREFECT_HOME"] = tempfile.mkdtemp(prefix="prefect-home-")
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

import airfoilgen  # noqa: E402
from airfoilgen.cli import main  # noqa: E402
from airfoilgen.flows.runtime import configure_prefect, prefect_server  # noqa: E402
from airfoilgen.storage.workspace import Workspace  # noqa: E402

configure_prefect(Workspace.at(os.environ["PREFECT_HOME"]))


def pytest_unconfigure():
    shutil.rmtree(os.environ["PREFECT_HOME"], ignore_errors=True)


@pytest.fixture(autouse=True)
def same_threads_for_subprocesses():
    """A local Dask cluster leaves thread counts in the environment. A later command would differ in its last digits."""
    before = {name for name in os.environ if name.endswith("_NUM_THREADS")}
    yield
    for name in {name for name in os.environ if name.endswith("_NUM_THREADS")} - before:
        del os.environ[name]


@pytest.fixture(scope="session")
def model():
    return airfoilgen.load()


@pytest.fixture(scope="session")
def stock():
    """The same with stock NeuralFoil's figures, which the NeuralFoil package can check to the last digits."""
    return airfoilgen.load(evaluator="neuralfoil")


@pytest.fixture(scope="session")
def prefect_api(tmp_path_factory):
    """One real Prefect server for all the flows, since each takes seconds to start."""
    with prefect_server(Workspace.at(tmp_path_factory.mktemp("server"))):
        from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL

        # Commands that are given this server's address need its login too.
        with mock.patch.dict(os.environ, PREFECT_API_AUTH_STRING=PREFECT_API_AUTH_STRING.value()):
            yield PREFECT_API_URL.value()


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and give its exit status, output and errors."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def finished_run(prefect_api, tmp_path_factory):
    """A workspace after `airfoilgen run --preset smoke`. Tests that change it take a copy."""
    workspace = tmp_path_factory.mktemp("run") / "work space é"
    assert main(["run", "--preset", "smoke", "--workspace", str(workspace)]) == 0
    return workspace


@pytest.fixture
def workspace(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "copy")
