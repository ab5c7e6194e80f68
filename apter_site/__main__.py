"""Runs the `apter` command as `python -m apter_site`."""

from apter_site.cli import main

main()
