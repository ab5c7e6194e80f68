"""The reads of the training app."""
