"""The Django project: settings, URLs and the `apter` command."""
