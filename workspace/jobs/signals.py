"""Signals that the worker sends."""

from django.dispatch import Signal

job_finished = Signal()
"""Sent with the argument `job` after each attempt at a job, whatever its outcome."""
