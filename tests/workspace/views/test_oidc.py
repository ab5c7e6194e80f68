"""Signing in through an OpenID Connect provider, which is a local mock."""

import re
from urllib.parse import urlsplit

import oidc_provider_mock
import pytest
import requests
from django.conf import settings
from django.test import Client

from tests.support.pages import get_page_text
from workspace.actions.members import invite_member
from workspace.models import Role
from workspace.presenters.links import build_invitation_url


@pytest.fixture(scope="module")
def issuer_url():
    """Run a provider whose subject "one" has the same preferred username as the project's admin."""
    provider_user = oidc_provider_mock.User(sub="one", claims={"preferred_username": "admin"})
    with oidc_provider_mock.run_server_in_thread(user_claims=[provider_user]) as provider:
        yield f"http://localhost:{provider.server_port}"


@pytest.fixture(autouse=True)
def oidc_settings(db, settings, issuer_url):
    settings.OIDC = {"issuer": issuer_url, "client_id": "a", "client_secret": "b"}


@pytest.fixture
def invitation_path(project, admin):
    token = invite_member(project, Role.EXPERT, actor=admin.user)
    return urlsplit(build_invitation_url(token)).path


def sign_in_through_provider(client, page_path, subject="one"):
    """Follow the OIDC link on the page `page_path`, authorize as `subject`, and return the final response."""
    start_path = re.search(r'href="(/sign-in/oidc/[^"]*)', client.get(page_path).text)[1]
    authorization_url = client.get(start_path).url
    callback_url = requests.post(authorization_url, {"sub": subject}, allow_redirects=False).headers["Location"]
    return client.get(callback_url.removeprefix(settings.SITE_URL), follow=True)


def test_uninvited_identity_is_rejected_even_if_its_username_exists(admin):
    assert "no account here yet" in get_page_text(sign_in_through_provider(Client(), "/sign-in/"))


def test_invited_identity_gets_a_new_account_if_its_username_exists(invitation_path):
    assert "Welcome, admin-2" in get_page_text(sign_in_through_provider(Client(), invitation_path))


@pytest.mark.parametrize(
    ("next_url", "expected_path"), [("/p/clinic/jobs/", "/p/clinic/jobs/"), ("//elsewhere.test/", "/")]
)
def test_login_redirects_only_to_a_local_path(invitation_path, next_url, expected_path):
    sign_in_through_provider(Client(), invitation_path)
    response = sign_in_through_provider(Client(), f"/sign-in/?next={next_url}")
    assert response.request["PATH_INFO"] == expected_path


def test_linked_identity_signs_in_to_the_existing_account(expert):
    sign_in_through_provider(expert.client, "/account/", subject="two")
    response = sign_in_through_provider(Client(), "/sign-in/", subject="two")
    assert response.wsgi_request.user == expert.user


def test_callback_with_an_unknown_state_is_rejected():
    response = Client().get("/sign-in/oidc/return/?code=x&state=y", follow=True)
    assert "did not sign you in" in get_page_text(response)
