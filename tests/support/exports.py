"""A project's export, for comparisons in tests."""

from apter.cases import Case
from exchange.selectors.cases import iter_case_records


def export_project_cases(project):
    """Return the cases of `project`, as its case file would have them."""
    return [Case.model_validate(record) for record in iter_case_records(project, project.queries.all())]
