"""Coordinate files and result folders: readers and writers."""
