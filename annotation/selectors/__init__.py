"""Reads of reviews, labels and defects."""
