"""Every role and token against every route and method of the API, with real objects."""

import json
import re
from typing import NamedTuple

import pytest
from django.db import transaction
from django.test import Client

from annotation.models import Review
from apter_site.api import render_openapi_schema
from tests.support.api_routes import PROJECT_ROUTES, REQUEST_BODIES, SITE_ROUTES, TRAINER_ROUTES
from tests.support.openapi import get_operations
from workspace.actions.projects import create_project
from workspace.actions.tokens import issue_token
from workspace.models import Role, User


class RouteResult(NamedTuple):
    minimum_role: Role
    route: str
    status_code: int


def build_token_header(project, user, role=Role.ADMIN):
    return {"Authorization": f"Bearer {issue_token(project, 'test', role, actor=user)}"}


def fill_path(path, object_ids):
    """Replace each `{name}` with that object's ID, and each `[value]` with the value."""
    return re.sub(r"[][]", "", path).format(**object_ids)


def call_every_route(client, slug, object_ids, headers=None):
    """Yield a RouteResult for each project route. Each request is rolled back, so all of them see the same objects."""
    for minimum_role, routes in PROJECT_ROUTES.items():
        for route in routes:
            method, _, path = route.partition(" ")
            url = f"/api/projects/{slug}/{fill_path(path, object_ids)}".rstrip("/")
            body = REQUEST_BODIES.get(path, {})
            if "target" in body:
                body = body | {"target": object_ids["node"]}
            content = "" if method == "GET" else json.dumps(body)
            with transaction.atomic():
                response = client.generic(method, url, content, "application/json", headers=headers)
                transaction.set_rollback(True)
            yield RouteResult(minimum_role, route, response.status_code)


def get_status_codes(results):
    return {result.status_code for result in results}


def test_the_route_tables_list_every_route_and_method():
    def to_pattern(route, prefix):
        method, _, path = route.partition(" ")
        return f"{method} /api/{prefix}{re.sub(r'[{[].*?[]}]', '*', path)}".rstrip("/")

    listed_routes = {to_pattern(route, "projects/*/") for routes in PROJECT_ROUTES.values() for route in routes}
    listed_routes |= {to_pattern(route, "runs/*/") for route in TRAINER_ROUTES}
    listed_routes |= {to_pattern(route, "") for route in SITE_ROUTES}

    assert set(get_operations(json.loads(render_openapi_schema()))) == listed_routes


@pytest.mark.parametrize("role", list(Role))
@pytest.mark.parametrize("credential", ["session", "token"])
def test_a_caller_reaches_exactly_the_routes_of_their_role(project, object_ids, make_member, role, credential):
    member = make_member("member", role if credential == "session" else Role.ADMIN)
    Review.objects.update(reviewer=member.user)
    project.tokens.update(user=member.user)
    client = member.client if credential == "session" else Client()
    headers = None if credential == "session" else build_token_header(project, member.user, role)

    for result in call_every_route(client, project.slug, object_ids, headers):
        expected_status_codes = {403} if role < result.minimum_role else {200, 204, 400}
        assert result.status_code in expected_status_codes, result.route


def test_a_non_member_gets_404_everywhere(project, object_ids, make_member):
    outsider = make_member("outsider", None)
    assert get_status_codes(call_every_route(outsider.client, project.slug, object_ids)) == {404}


def test_a_token_of_another_project_gets_404_everywhere(project, object_ids, admin):
    headers = build_token_header(create_project("Other", actor=admin.user), admin.user)
    assert get_status_codes(call_every_route(Client(), project.slug, object_ids, headers)) == {404}


def test_an_anonymous_caller_gets_401_everywhere(project, object_ids):
    assert get_status_codes(call_every_route(Client(), project.slug, object_ids)) == {401}


def test_an_invalid_token_gets_401_even_with_a_session(project, object_ids, admin):
    headers = {"Authorization": "Bearer guess"}
    assert get_status_codes(call_every_route(admin.client, project.slug, object_ids, headers)) == {401}


def test_an_object_is_not_found_under_another_project(object_ids, admin):
    other_project = create_project("Other", actor=admin.user)
    results = call_every_route(admin.client, other_project.slug, object_ids)
    assert get_status_codes(result for result in results if "{" in result.route) == {404}


def test_a_token_cannot_issue_another(project, admin):
    headers = build_token_header(project, admin.user)
    assert admin.call_api("POST", "tokens", {"name": "second", "role": 1}, **headers).status_code == 400


def test_a_token_loses_access_with_its_owner(project, make_member, admin):
    owner = make_member("owner", Role.ADMIN)
    secret = owner.call_api("POST", "tokens", {"name": "test", "role": 4}).json()["secret"]
    headers = {"Authorization": f"Bearer {secret}"}
    membership_id = project.memberships.get(user=owner.user).id

    admin.call_api("PATCH", f"members/{membership_id}", {"role": 1})
    assert admin.call_api("GET", "invitations", **headers).status_code == 403

    admin.call_api("DELETE", f"members/{membership_id}")
    assert admin.call_api("GET", "jobs", **headers).status_code == 401


def test_a_session_needs_its_csrf_token(project, admin):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin.user)
    url = "/api/projects/clinic/models/cpu-preset"
    assert client.post(url).status_code == 403

    client.get("/api/docs")
    assert client.post(url, headers={"X-CSRFToken": client.cookies["apter_csrf"].value}).status_code == 204


@pytest.mark.parametrize("authorization", ["", "Bearer ", "Bearer guess"])
def test_the_trainers_routes_accept_only_the_runs_token(object_ids, admin, authorization):
    admin.project.jobs.update(state="running")
    for route in TRAINER_ROUTES:
        method, _, path = route.partition(" ")
        url = f"/api/runs/{object_ids['run']}/{fill_path(path, object_ids)}"
        assert admin.client.generic(method, url, headers={"Authorization": authorization}).status_code == 401, route


@pytest.mark.parametrize(("credential", "expected_status_code"), [("token", 403), ("session", 200)])
def test_only_a_signed_in_site_admin_creates_projects(project, admin, credential, expected_status_code):
    User.objects.update(is_superuser=True)
    headers = build_token_header(project, admin.user) if credential == "token" else {}
    response = admin.client.post("/api/projects", {"name": "New"}, "application/json", headers=headers)
    assert response.status_code == expected_status_code
