"""Database helpers that work with any model: batches, bulk inserts and vendor-specific statements."""
