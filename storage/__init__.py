"""Where things are kept: Parquet shards, the workspace, and MLflow."""

from airfoilgen.storage.network import bypass_proxy_for_loopback, stop_telemetry

# MLflow and Prefect read these settings when they are imported.
stop_telemetry()
bypass_proxy_for_loopback()
