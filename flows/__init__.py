"""The Prefect flows, and their deployments."""

# Sets the defaults that keep Prefect from reporting home, so it must come before Prefect is imported.
import airfoilgen.storage  # noqa: F401
