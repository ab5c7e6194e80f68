"""Every write to taxonomies, diagnoses, checklists and mode reports."""
