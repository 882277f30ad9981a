"""Thin Prefect tasks: read a shard or a model, call the library, write the result."""

# Sets the defaults that keep Prefect from reporting home, so it must come before Prefect is imported.
import airfoilgen.storage  # noqa: F401
