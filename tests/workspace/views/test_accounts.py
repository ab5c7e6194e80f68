"""Signing in, resetting a password and setting an email address."""

import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.utils import timezone

from tests.support.pages import get_page_text
from workspace.models import LoginAttempt, User

PASSWORD = "correct"
NEW_PASSWORD = "purple-kettle-7"
NEW_PASSWORD_FORM = {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD}
EMAIL = "expert@example.test"


@pytest.fixture(autouse=True)
def expert_credentials(expert):
    expert.user.set_password(PASSWORD)
    expert.user.email = EMAIL
    expert.user.save()
    expert.client.force_login(expert.user)


def sign_in(password, address="10.0.0.1", **headers):
    """Post the expert's username and `password` from a new session. `address` is only a request attribute."""
    form = {"username": "expert", "password": password}
    return Client().post("/sign-in/", form, REMOTE_ADDR=address, headers=headers)


def exhaust_login_attempts():
    for _ in range(5):
        assert "too many" not in get_page_text(sign_in("guess"))


def set_password_by_link(path):
    client = Client()
    form_url = client.get(path).url
    client.post(form_url, NEW_PASSWORD_FORM)


def test_sixth_failed_login_is_throttled():
    exhaust_login_attempts()
    assert "too many" in get_page_text(sign_in("guess"))


def test_throttle_ignores_an_untrusted_forwarded_address():
    exhaust_login_attempts()
    assert "too many" in get_page_text(sign_in(PASSWORD, **{"X-Forwarded-For": "10.0.0.9"}))


def test_throttle_counts_neither_other_addresses_nor_successful_logins():
    exhaust_login_attempts()
    for _ in range(7):
        assert sign_in(PASSWORD, "10.0.0.2").status_code == 302


def test_throttle_expires():
    exhaust_login_attempts()
    LoginAttempt.objects.update(created_at=timezone.now() - timedelta(minutes=16))
    assert sign_in(PASSWORD).status_code == 302


def test_site_admins_reset_link_works_once(site_admin, expert):
    page = site_admin.client.post("/people/", {"user": expert.user.id})
    reset_path = urlsplit(page.context["password_reset_url"]).path
    set_password_by_link(reset_path)
    assert sign_in(NEW_PASSWORD).status_code == 302
    assert "has been used" in get_page_text(Client().get(reset_path))


def test_forgotten_password_is_reset_by_email(settings, mailoutbox):
    settings.SENDS_EMAIL = True
    Client().post("/password/", {"email": EMAIL})
    [mail] = mailoutbox
    set_password_by_link(re.search(r"/password/\S+", mail.body)[0])
    assert sign_in(NEW_PASSWORD).status_code == 302


def test_no_reset_email_is_sent_when_email_is_disabled(settings, mailoutbox):
    settings.SENDS_EMAIL = False
    Client().post("/password/", {"email": EMAIL})
    assert mailoutbox == []


@pytest.mark.parametrize(("password", "expected_email"), [("wrong", EMAIL), (PASSWORD, "new@example.test")])
def test_changing_the_email_address_needs_the_password(expert, settings, password, expected_email):
    settings.SENDS_EMAIL = True
    expert.client.post("/account/", {"email": "new@example.test", "password": password})
    assert User.objects.get(id=expert.user.id).email == expected_email
