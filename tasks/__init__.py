"""Thin Prefect tasks: read a shard or a model, call the library, write the result."""
