"""The request and response bodies of the training API."""
