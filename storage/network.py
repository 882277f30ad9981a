"""Keeping the traffic of MLflow and Prefect on this machine."""

import os
import re
from urllib.parse import urlsplit
from urllib.request import getproxies

LOOPBACK = "127.0.0.1"
_OWN_HOSTS = (LOOPBACK, "localhost")
_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


def is_on_this_machine(url: str) -> bool:
    return urlsplit(url).hostname in _OWN_HOSTS


def stop_telemetry() -> None:
    for name, value in _NO_TELEMETRY.items():
        os.environ.setdefault(name, value)


def bypass_proxy_for_loopback() -> None:
    """Add this machine to `no_proxy`. A proxy cannot reach its servers, and must not be shown their secret."""
    proxies = getproxies()
    exempt = [host.strip() for host in proxies.pop("no", "").split(",") if host.strip()]
    if not proxies or exempt == ["*"]:
        return
    # Once `no_proxy` is set, Python no longer asks macOS or Windows for the system's proxies.
    for scheme, address in proxies.items():
        os.environ.setdefault(f"{scheme}_proxy", address)
    exempt += [host for host in _OWN_HOSTS if host not in exempt]
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(exempt)  # Clients differ on the case.


def without_credentials(text: str) -> str:
    """Text in which no address has a user name or password."""
    return re.sub(r"://\S*@", "://", text)
