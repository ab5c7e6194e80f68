"""The back end for models behind an OpenAI-compatible server."""
