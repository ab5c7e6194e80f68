"""Forms of the judging app."""
