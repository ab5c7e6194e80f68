"""Reads: exports, archives, and comparisons of a file with a project."""
