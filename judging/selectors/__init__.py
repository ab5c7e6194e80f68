"""Read-only queries on responses, judges and verdicts."""
