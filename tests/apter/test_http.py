"""Tests of the retries in the site's client. The scripted server stands in for the site."""

import pytest

from apter import http
from apter.http import ApiTransport, SiteError
from tests.support.scripted_server import ScriptedResponse

SUCCESS = ScriptedResponse(200, {"id": 1}, {})


def build_site_error(status):
    return ScriptedResponse(status, {"detail": "Not now"}, {"Content-Type": "application/json"})


@pytest.fixture
def retry_messages():
    return []


@pytest.fixture
def transport(server, retry_messages, monkeypatch):
    monkeypatch.setattr(http, "RETRY_DELAY_SECONDS", 0.01)
    return ApiTransport(server.url, "runs/1", "token", retry_messages.append)


def test_server_error_is_retried_within_the_timeout(transport, server):
    server.queued = [build_site_error(503), build_site_error(500), SUCCESS]

    assert transport.send_request("POST", "batches", retry_timeout_seconds=60, json={}) == {"id": 1}


def test_server_error_is_not_retried_by_default(transport, server):
    server.queued = [build_site_error(503), SUCCESS]

    with pytest.raises(SiteError, match="The site answered 503: Not now"):
        transport.send_request("POST", "batches", json={})


def test_rate_limited_request_is_retried_by_default(transport, server):
    server.queued = [build_site_error(429), SUCCESS]

    assert transport.send_request("POST", "batches", json={}) == {"id": 1}


def test_client_error_is_never_retried(transport, server):
    server.queued = [build_site_error(404), SUCCESS]

    with pytest.raises(SiteError) as error_info:
        transport.send_request("POST", "batches", retry_timeout_seconds=60, json={})

    assert error_info.value.status == 404


def test_connection_error_is_raised_after_the_timeout(transport, server):
    server.stop()

    with pytest.raises(SiteError, match=f"Cannot reach the site at {server.url}"):
        transport.send_request("GET", "inputs", retry_timeout_seconds=0.05)


def test_retry_message_is_reported_and_then_cleared(transport, server, retry_messages):
    server.queued = [build_site_error(503), SUCCESS]

    transport.send_request("POST", "batches", retry_timeout_seconds=60, json={})

    assert retry_messages == ["The site answered 503: Not now. Trying again.", ""]


def test_request_without_a_retry_reports_nothing(transport, server, retry_messages):
    server.queued = [SUCCESS]

    transport.send_request("POST", "batches", json={})

    assert retry_messages == []


def test_rate_limited_request_fails_after_the_rate_limit_timeout(transport, server, monkeypatch):
    monkeypatch.setattr(http, "RATE_LIMIT_TIMEOUT_SECONDS", 0.05)
    server.script = lambda body: build_site_error(429)

    with pytest.raises(SiteError, match="The site answered 429: Not now"):
        transport.send_request("POST", "batches", json={})


def test_longer_retry_timeout_also_applies_to_a_rate_limited_request(transport, server, monkeypatch):
    monkeypatch.setattr(http, "RATE_LIMIT_TIMEOUT_SECONDS", 0)
    server.queued = [build_site_error(429), SUCCESS]

    assert transport.send_request("POST", "batches", retry_timeout_seconds=60, json={}) == {"id": 1}


@pytest.mark.parametrize("body", ["", "<html>", "[]", "null", "{}"])
def test_error_without_a_detail_is_reported_with_its_reason_phrase(transport, server, body):
    server.queued = [ScriptedResponse(502, body, {"Content-Type": "application/json"})]

    with pytest.raises(SiteError, match="The site answered 502: Bad Gateway"):
        transport.send_request("POST", "batches", json={})


def test_success_that_is_not_json_is_a_site_error(transport, server):
    server.queued = [ScriptedResponse(200, "<html>Sign in</html>", {})]

    with pytest.raises(SiteError, match="answered 200 with a body that is not JSON"):
        transport.send_request("POST", "batches", json={})
