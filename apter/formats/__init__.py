"""Importing cases from third-party file formats, and exporting cases to them."""
