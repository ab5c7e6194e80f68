"""The method, with no Django: scoring, models, rubric construction, the judge, statistics and the trainer."""
