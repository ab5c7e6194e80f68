"""Runs, rewards, diagnostics, repairs, evaluations and dashboards."""
