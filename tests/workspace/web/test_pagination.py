"""Pagination of a large project's lists."""

import pytest

from workspace.actions.audit import record_audit_entry
from workspace.web.pagination import paginate_large_list


@pytest.mark.parametrize(
    ("page_parameter", "expected_number", "expected_has_next"),
    [("1", 1, True), ("2", 2, False), ("0", 1, True), ("x", 1, True), ("9" * 10, 1, True)],
)
def test_uncounted_page_knows_whether_another_follows(project, rf, page_parameter, expected_number, expected_has_next):
    for _ in range(60):
        record_audit_entry(project, "query.erased", actor=None)
    project.is_large = True
    request = rf.get("/", {"page": page_parameter})
    request.project = project
    page = paginate_large_list(request, project.audit_entries.order_by("id"))
    assert page.number == expected_number
    assert page.has_next() == expected_has_next
