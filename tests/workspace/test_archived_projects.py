"""An archived project allows the same changes through its pages as through the API."""

import pytest
from django.core.exceptions import PermissionDenied

from tests.support.samples import build_case
from workspace.actions.members import change_member_role, invite_member
from workspace.actions.tokens import issue_token
from workspace.models import Project, Role

pytestmark = pytest.mark.usefixtures("archived_project")
through_page_and_api = pytest.mark.parametrize("interface", ["page", "api"])


@pytest.fixture
def archived_project(project, admin, expert, add_cases):
    """Archive `project`, with one query, one invitation and one token."""
    add_cases(build_case())
    invite_member(project, Role.VIEWER, actor=admin.user)
    issue_token(project, "script", Role.VIEWER, actor=admin.user)
    Project.objects.update(archived=True)
    project.refresh_from_db()


@pytest.fixture
def membership(project, expert):
    return project.memberships.get(user=expert.user)


@through_page_and_api
def test_role_cannot_be_changed(admin, membership, interface):
    if interface == "page":
        response = admin.post("member", membership.id, role=Role.ADMIN)
    else:
        response = admin.call_api("PATCH", f"members/{membership.id}", {"role": Role.ADMIN})
    membership.refresh_from_db()
    assert response.status_code == 403
    assert membership.role == Role.EXPERT


def test_action_itself_rejects_a_role_change(admin, membership):
    with pytest.raises(PermissionDenied, match="archived"):
        change_member_role(membership, Role.ADMIN, actor=admin.user)


@through_page_and_api
def test_member_cannot_be_invited(project, admin, interface):
    if interface == "page":
        response = admin.post("members", role=Role.EXPERT)
    else:
        response = admin.call_api("POST", "invitations", {"role": Role.EXPERT})
    assert response.status_code == 403
    assert project.invitations.count() == 1


@through_page_and_api
def test_model_cannot_be_added(admin, interface):
    response = admin.post("cpu-preset") if interface == "page" else admin.call_api("POST", "models/cpu-preset")
    assert response.status_code == 403


@through_page_and_api
def test_member_can_be_removed(project, admin, membership, interface):
    if interface == "page":
        admin.post("member", membership.id, remove="")
    else:
        admin.call_api("DELETE", f"members/{membership.id}")
    assert project.memberships.get().user == admin.user


@through_page_and_api
def test_invitation_can_be_withdrawn(project, admin, interface):
    invitation = project.invitations.get()
    if interface == "page":
        admin.post("withdraw-invitation", invitation.id)
    else:
        admin.call_api("DELETE", f"invitations/{invitation.id}")
    assert not project.invitations.exists()


@through_page_and_api
def test_token_can_be_revoked(project, admin, interface):
    token = project.tokens.get()
    if interface == "page":
        admin.post("revoke-token", token.id)
    else:
        admin.call_api("DELETE", f"tokens/{token.id}")
    assert not project.tokens.exists()


@through_page_and_api
def test_project_can_be_unarchived(project, admin, interface):
    if interface == "page":
        admin.post("project-settings", name=project.name)
    else:
        admin.call_api("PATCH", "", {"archived": False})
    assert not Project.objects.get().archived


@through_page_and_api
def test_query_can_be_erased(project, admin, interface):
    query = project.queries.get()
    if interface == "page":
        admin.post("erase-query", query.id)
    else:
        admin.call_api("DELETE", f"queries/{query.id}")
    assert not project.queries.exists()


@through_page_and_api
def test_project_can_be_deleted(project, admin, interface):
    if interface == "page":
        admin.post("delete-project", name=project.name)
    else:
        admin.call_api("POST", f"delete?name={project.name}")
    assert not Project.objects.exists()
