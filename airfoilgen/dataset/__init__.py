"""The four dataset stages, as plain functions from Polars frames to Polars frames."""
