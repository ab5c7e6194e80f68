"""Every role against every page, with real objects."""

from typing import NamedTuple

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from annotation.models import Review
from tests.support.routes import PROJECT_ROUTES, SITE_ROUTES, Caller, ProjectRoute
from workspace.actions.projects import create_project
from workspace.models import Project, Role, User


class RouteResult(NamedTuple):
    route: ProjectRoute
    method: str
    minimum_role: Role | None
    status_code: int
    """A redirect to the sign-in page is reported as 401."""


def request_project_routes(client, slug, object_ids):
    """Send a GET and a POST to each project route. Each is rolled back, so that all of them see the same objects."""
    results = []
    for route in PROJECT_ROUTES:
        arguments = [object_ids[route.argument]] if route.argument else []
        url = reverse(route.url_name, args=[slug, *arguments])
        for method, minimum_role in [("GET", route.get), ("POST", route.post)]:
            with transaction.atomic():
                response = send_request(client, method, url)
                transaction.set_rollback(True)
            status_code = 401 if is_sign_in_redirect(response) else response.status_code
            results.append(RouteResult(route, method, minimum_role, status_code))
    return results


def send_request(client, method, url):
    return client.get(url) if method == "GET" else client.post(url)


def is_sign_in_redirect(response):
    return response.headers.get("Location", "").startswith("/sign-in/?next=")


def get_expected_status_codes(result, role):
    if result.minimum_role is None:
        return {403, 405}
    if role < result.minimum_role:
        return {403}
    if result.route.url_name == "review":
        # This view responds with JSON, and rejects the empty form.
        return {200, 302, 400}
    return {200, 302}


def iter_page_url_names(patterns):
    """Yield the names of `patterns` and of those that they include, except the API's."""
    for pattern in patterns:
        if str(pattern.pattern).startswith("api/"):
            continue
        if isinstance(pattern, URLResolver):
            yield from iter_page_url_names(pattern.url_patterns)
        else:
            yield pattern.name


def test_every_url_pattern_has_a_route_row():
    listed_names = {route.url_name for route in [*PROJECT_ROUTES, *SITE_ROUTES]}
    assert set(iter_page_url_names(get_resolver().url_patterns)) == listed_names


@pytest.mark.parametrize("role", list(Role))
def test_member_can_open_exactly_the_routes_of_their_role(project, object_ids, make_member, role):
    member = make_member("member", role)
    Review.objects.update(reviewer=member.user)
    project.tokens.update(user=member.user)
    for result in request_project_routes(member.client, project.slug, object_ids):
        assert result.status_code in get_expected_status_codes(result, role), result


def test_member_cannot_change_another_reviewers_review(object_ids, expert):
    assert expert.post("review", object_ids["review"], action="undo").status_code == 404


def test_non_member_cannot_open_any_project_route(project, object_ids, make_member):
    non_member = make_member("non-member", None)
    results = request_project_routes(non_member.client, project.slug, object_ids)
    assert {result.status_code for result in results} == {404, 405}


def test_anonymous_user_is_redirected_to_sign_in(project, object_ids):
    results = request_project_routes(Client(), project.slug, object_ids)
    assert {result.status_code for result in results} == {401}


def test_anonymous_htmx_request_is_forbidden_instead_of_redirected(project, client):
    response = client.post(reverse("add-node", args=[project.slug, 1]), headers={"HX-Request": "true"})
    assert response.status_code == 403


def test_objects_are_not_found_through_another_project(object_ids, make_member):
    other_admin = make_member("other-admin", None)
    other_project = create_project("Other", actor=other_admin.user)
    for result in request_project_routes(other_admin.client, other_project.slug, object_ids):
        refers_to_object = result.route.argument not in (None, "level")
        if result.minimum_role and refers_to_object:
            assert result.status_code == 404, result


def test_archived_project_forbids_exactly_the_posts_that_do_not_allow_it(project, object_ids, admin):
    Project.objects.update(archived=True)
    for result in request_project_routes(admin.client, project.slug, object_ids):
        if result.minimum_role:
            should_be_forbidden = result.method == "POST" and not result.route.allow_archived
            assert (result.status_code == 403) == should_be_forbidden, result


@pytest.mark.parametrize("caller", list(Caller))
def test_caller_can_open_exactly_their_site_routes(admin, caller):
    User.objects.update(is_superuser=caller == Caller.SITE_ADMIN)
    for route in SITE_ROUTES:
        for method in route.methods:
            client = Client()
            if caller != Caller.ANONYMOUS:
                client.force_login(admin.user)
            response = send_request(client, method, reverse(route.url_name, args=route.arguments))
            is_denied = response.status_code == 403 or is_sign_in_redirect(response)
            assert is_denied == (caller < route.minimum_caller), (route, method)
            assert response.status_code < 500, (route, method)
