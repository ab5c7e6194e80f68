"""The limits and headers that apply to every request."""

import logging
import time

import pytest
from django.db import OperationalError
from django.test import Client

CASES_URL = "/api/projects/clinic/cases"
UPLOAD_URL = "/p/clinic/files/"


@pytest.fixture
def rate_limited_admin(admin, settings, monkeypatch):
    """Return an admin who has sent all 3 requests that the current minute allows."""
    settings.REQUESTS_PER_MINUTE = 3
    frozen_time = time.time()
    monkeypatch.setattr("workspace.web.middleware.time.time", lambda: frozen_time)
    for _ in range(3):
        assert admin.call_api("GET", "jobs").status_code == 200
    return admin


def test_request_past_the_rate_limit_is_rejected_without_a_query(rate_limited_admin, django_assert_num_queries):
    with django_assert_num_queries(0):
        response = rate_limited_admin.call_api("GET", "jobs")
    assert response.status_code == 429
    assert "Retry-After" in response.headers


def test_rate_limit_counts_each_session_separately(rate_limited_admin, expert):
    rate_limited_admin.client.force_login(expert.user)
    assert rate_limited_admin.call_api("GET", "jobs").status_code == 200


@pytest.mark.parametrize(
    ("cases", "expected_message"),
    [
        pytest.param([{"prompt": "x" * 500_001}], "at most 500000 characters", id="prompt length"),
        pytest.param(
            [{"prompt": "x", "rubric": [{"text": str(index)} for index in range(201)]}],
            "at most 200 items",
            id="item count",
        ),
        pytest.param([{"prompt": "x"}] * 1001, "at most 1000 items", id="case count"),
    ],
)
def test_error_names_the_limit_that_the_body_exceeds(admin, cases, expected_message):
    assert expected_message in admin.call_api("POST", "cases", {"cases": cases}).json()["detail"]


def test_deeply_nested_json_is_rejected(admin):
    assert admin.client.post(CASES_URL, "[" * 100_000, "application/json").status_code == 400


def test_oversized_json_body_is_rejected_by_its_content_length(admin):
    response = admin.client.post(CASES_URL, "{}", "application/json", CONTENT_LENGTH=str(101 * 1024**2))
    assert response.status_code == 413


def test_oversized_upload_is_rejected_by_its_content_length(admin):
    assert admin.client.post(UPLOAD_URL, {}, CONTENT_LENGTH=str(1024**3 + 1)).status_code == 413


def test_anonymous_upload_is_rejected_by_its_content_length(project):
    assert Client().post(UPLOAD_URL, {}, CONTENT_LENGTH="100000").status_code == 403


def test_database_outage_responds_with_503(admin, monkeypatch):
    def raise_database_error(project):
        raise OperationalError("connection refused")

    monkeypatch.setattr("workspace.views.jobs.get_listed_jobs", raise_database_error)
    response = admin.get("jobs")
    assert response.status_code == 503
    assert response.headers["Retry-After"] == "2"


def test_request_log_names_the_user_of_a_session_and_of_a_token(admin, caplog):
    secret = admin.post("tokens", name="script", role=1).context["secret"]
    with caplog.at_level(logging.INFO, logger="apter.events"):
        admin.get("jobs")
        Client().get("/api/projects/clinic/jobs", headers={"Authorization": f"Bearer {secret}"})
        Client().get("/sign-in/")
    assert [record.user for record in caplog.records] == ["admin", "admin", None]


def test_content_security_policy_allows_no_other_origin(admin):
    directives = admin.get("overview").headers["Content-Security-Policy"].split(";")
    sources = {source for directive in directives for source in directive.split()[1:]}
    assert sources == {"'self'", "'none'", "data:"}
