"""The REST API of the error taxonomy."""
