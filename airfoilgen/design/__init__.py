"""Sections for a brief: a constrained search from the generator's proposals."""
