"""The list of projects, and a project's audit trail."""

import pytest

from tests.support.pages import get_page_text
from tests.support.review_queue import review_query
from tests.support.samples import build_case
from workspace.actions.projects import create_project


@pytest.mark.parametrize("url", ["/", "/example/", "/import/"])
def test_project_admin_cannot_create_a_project(admin, url):
    assert admin.client.post(url, {"name": "Mine"}).status_code == 403


def test_home_page_omits_projects_of_which_the_user_is_not_a_member(admin):
    create_project("Another", actor=None)
    assert "Another" not in admin.client.get("/").text


def test_api_omits_projects_of_which_the_user_is_not_a_member(admin):
    create_project("Another", actor=None)
    projects = admin.client.get("/api/projects").json()["results"]
    assert [project["slug"] for project in projects] == ["clinic"]


def test_audit_trail_shows_entries_as_sentences(admin, expert, add_cases, project):
    review_query(expert, add_cases(build_case()), "unmet", "met", "unmet")
    admin.post("member", project.memberships.get(user=expert.user).id, remove="")
    page_text = get_page_text(admin.get("audit", reviews="on"))
    assert "Changed the role of expert from expert to none." in page_text
    assert "Submitted a review." in page_text
    assert "Published release 1." in page_text
