"""Pages of the error taxonomy."""
