"""One view set for each resource."""
