"""HTTP helpers that the views of all apps share: access control, pagination and middleware."""
