"""Sections for one operating point: sample, correct, and keep the distinct ones."""
