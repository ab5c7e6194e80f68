"""Writes of tasks, reviews, labels, defects and candidate judges."""
