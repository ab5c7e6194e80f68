"""Forms of the workspace app, and the fields that all apps share."""
