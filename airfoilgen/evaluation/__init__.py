"""How good a model is. Every figure here is of raw samples."""
