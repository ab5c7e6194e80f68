"""The REST API of runs and evaluations, and the private routes of our own trainer."""
