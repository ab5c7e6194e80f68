"""The view sets of the training API."""
