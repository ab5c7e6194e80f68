"""The Django REST Framework base classes and policies that every app's `api` package uses."""
