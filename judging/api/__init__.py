"""The REST API of responses, judges and verdicts."""
