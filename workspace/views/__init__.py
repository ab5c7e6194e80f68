"""Pages of the workspace app."""
