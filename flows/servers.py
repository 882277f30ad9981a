"""The Prefect and MLflow servers that commands start: on the loopback address only, and behind a login."""

import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

from airfoilgen.base.atomic import write_atomically
from airfoilgen.flows.tether import tethered
from airfoilgen.storage.login import USER, new_secret
from airfoilgen.storage.network import LOOPBACK
from airfoilgen.storage.workspace import Workspace

PREFECT_PORT, MLFLOW_PORT = 4200, 5000
_STARTUP_SECONDS = 240
_MLFLOW_AUTH_CONFIG = """[mlflow]
default_permission = NO_PERMISSIONS
database_uri = sqlite:///{database}
admin_username = {user}
auth_cache_ttl_seconds = 60
"""


def address(port: int) -> str:
    return f"http://{LOOPBACK}:{port}"


def free_port(port: int = 0) -> int:
    """The port, or with 0 any that is free. Raises OSError if it is taken."""
    with socket.create_server((LOOPBACK, port)) as listener:
        return listener.getsockname()[1]


@dataclass(frozen=True)
class Server:
    name: str
    keeper: subprocess.Popen[bytes]
    health: str
    log: Path

    def check_running(self) -> None:
        if self.keeper.poll() is not None:
            raise OSError(f"the {self.name} server has stopped; see {self.log}")

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _STARTUP_SECONDS
        while time.monotonic() < deadline:
            self.check_running()
            with suppress(OSError), urlopen(self.health, timeout=2):
                return
            time.sleep(0.1)
        raise OSError(f"the {self.name} server did not start in {_STARTUP_SECONDS} s; see {self.log}")


@contextmanager
def _start(
    name: str, module: Sequence[str], environment: Mapping[str, str], health: str, workspace: Workspace
) -> Iterator[Server]:
    log = workspace.root / "logs" / f"{name.lower()}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as output, tethered(module, environment, output) as keeper:
        yield Server(name, keeper, health, log)


@contextmanager
def start_prefect(workspace: Workspace, port: int, secret: str, temporary: bool = False) -> Iterator[Server]:
    """Yields once the server is ready. A temporary one has no pages and runs no schedules."""
    environment = {
        "PREFECT_API_URL": f"{address(port)}/api",
        "PREFECT_API_AUTH_STRING": f"{USER}:{secret}",
        "PREFECT_SERVER_API_AUTH_STRING": f"{USER}:{secret}",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address(port),
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    if temporary:
        # What Prefect runs for a temporary server of its own, which a killed command would leave behind.
        module = ["uvicorn", "--factory", "prefect.server.api.server:create_app", "--log-level", "error"]
        environment |= {"PREFECT_UI_ENABLED": "0", "PREFECT__SERVER_EPHEMERAL": "1", "PREFECT__SERVER_FINAL": "1"}
    else:
        module = ["prefect", "server", "start"]
    module += ["--host", LOOPBACK, "--port", str(port)]
    with ExitStack() as stack:
        # Two servers that start at once would both create the database's tables.
        with workspace.lock("server start"):
            server = stack.enter_context(
                _start("Prefect", module, environment, f"{address(port)}/api/health", workspace)
            )
            server.wait_until_ready()
        yield server


@contextmanager
def start_mlflow(workspace: Workspace, port: int, secret: str, store: str) -> Iterator[Server]:
    """Yields at once, so that another server can start meanwhile. `store` is the address of MLflow's database."""
    # MLflow takes a password only into a new table of users, and the secret may have been replaced.
    users = workspace.root / "logins" / f"mlflow-{port}.db"
    users.unlink(missing_ok=True)
    config = users.with_suffix(".ini")
    write_atomically(config, _MLFLOW_AUTH_CONFIG.format(database=users, user=USER).encode())
    # Any user can read a command line, so whatever may hold a password goes by the environment.
    environment = {
        "MLFLOW_BACKEND_STORE_URI": store,
        "MLFLOW_AUTH_CONFIG_PATH": str(config),
        "MLFLOW_AUTH_ADMIN_USERNAME": USER,
        "MLFLOW_AUTH_ADMIN_PASSWORD": secret,
        "MLFLOW_FLASK_SERVER_SECRET_KEY": new_secret(),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    module = ["mlflow", "server", "--app-name", "basic-auth", "--host", LOOPBACK, "--port", str(port)]
    module += ["--workers", "1", "--artifacts-destination", str(workspace.artifacts)]
    with _start("MLflow", module, environment, f"{address(port)}/health", workspace) as server:
        yield server
