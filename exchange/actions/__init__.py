"""Writes: imports, restores, erasure and the audit of exports."""
