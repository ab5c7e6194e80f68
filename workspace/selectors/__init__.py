"""Read-only queries of the workspace app."""
