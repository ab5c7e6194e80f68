"""The views of the review API."""
