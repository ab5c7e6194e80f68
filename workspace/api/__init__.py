"""API routes for projects, members, tokens, models and jobs."""
