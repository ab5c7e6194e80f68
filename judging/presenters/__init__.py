"""Sentences and table rows for the pages and jobs of the judging app."""
