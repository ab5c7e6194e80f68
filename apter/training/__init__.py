"""The trainer, which runs as a separate process and communicates with the site over HTTP."""
