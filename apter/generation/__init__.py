"""Rubric generation: from a query and a criteria framework to a rubric, through a pipeline of model calls."""
