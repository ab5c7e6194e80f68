"""Criteria frameworks: their records, files and differences."""
