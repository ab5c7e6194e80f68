"""Every write to responses, judges and verdicts."""
