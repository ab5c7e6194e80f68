"""Invitations, roles and the removal of members."""

from urllib.parse import urlsplit

import pytest
from django.test import Client

from tests.support.pages import get_page_text
from tests.support.review_queue import review_query
from tests.support.samples import build_case
from workspace.actions.members import invite_first_admin
from workspace.models import Role, User
from workspace.presenters.links import build_invitation_url

ACCOUNT_FORM = {"username": "new", "password1": "correct-horse-9", "password2": "correct-horse-9"}


def create_first_admin_path():
    return urlsplit(build_invitation_url(invite_first_admin())).path


@pytest.fixture
def first_admin_path(db):
    return create_first_admin_path()


def test_new_first_admin_invitation_replaces_the_earlier_one(first_admin_path, client):
    create_first_admin_path()
    assert client.get(first_admin_path).status_code == 404


def test_common_password_is_rejected(first_admin_path, client):
    response = client.post(first_admin_path, ACCOUNT_FORM | {"password1": "password", "password2": "password"})
    assert "too common" in get_page_text(response)


def test_first_admin_invitation_creates_a_site_admin(first_admin_path, client):
    response = client.post(first_admin_path, ACCOUNT_FORM, follow=True)
    assert "Open the example project" in get_page_text(response)
    assert User.objects.get().is_superuser


def test_first_admin_can_be_invited_only_once(first_admin_path, client):
    client.post(first_admin_path, ACCOUNT_FORM)
    assert Client().post(first_admin_path, ACCOUNT_FORM | {"username": "second"}).status_code == 404
    assert invite_first_admin() is None


def test_invitation_grants_only_its_role_and_is_consumed(admin, project, client):
    invitation_url = admin.post("members", role=Role.EXPERT).context["invitation_url"]
    client.post(urlsplit(invitation_url).path, ACCOUNT_FORM)
    membership = project.memberships.get(user__username="new")
    assert membership.role == Role.EXPERT
    assert not membership.user.is_superuser
    assert not project.invitations.exists()


def test_admin_changes_a_members_role(admin, expert, project):
    admin.post("member", project.memberships.get(user=expert.user).id, role=Role.VIEWER)
    assert project.memberships.get(user=expert.user).role == Role.VIEWER


@pytest.mark.parametrize("form", [{"remove": ""}, {"role": Role.EXPERT}], ids=["removal", "demotion"])
def test_last_admin_cannot_leave_the_role(admin, project, form):
    response = admin.post("member", project.memberships.get().id, **form)
    assert "at least one admin" in get_page_text(response)
    assert project.memberships.get().role == Role.ADMIN


def test_reviews_of_a_removed_member_are_kept(admin, expert, add_cases, project):
    review_query(expert, add_cases(build_case()), "unmet", "met", "unmet")
    admin.post("member", project.memberships.get(user=expert.user).id, remove="")
    assert len(admin.call_api("GET", "labels?reviewer=expert").json()["results"]) == 3
