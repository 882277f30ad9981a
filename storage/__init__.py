"""Where things are kept: Parquet shards, the workspace, and MLflow."""
