"""API routes for reviews, labels, defects, agreement and candidate judges."""
