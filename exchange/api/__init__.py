"""The API routes for imports, exports, archives and erasure."""
