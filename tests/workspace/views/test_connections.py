"""Adding, editing and checking model connections."""

import pytest

from tests.support.pages import get_page_text
from tests.support.scripted_server import ScriptedServer, build_completion, build_error_response
from workspace.forms.connections import ConnectionForm

API_KEY = "sk-very-secret"


@pytest.fixture
def connection_form(server):
    return {"model": "big", "base_url": server.url, "api_key": API_KEY, "concurrency": 2}


@pytest.fixture
def other_server():
    scripted_server = ScriptedServer()
    yield scripted_server
    scripted_server.stop()


def test_new_connection_is_checked_with_its_key(admin, project, server, connection_form, run_queued_jobs):
    admin.post("new-model", **connection_form)
    run_queued_jobs()
    connection = project.connections.get()
    assert connection.name == "big"
    assert connection.status == "works"
    assert connection.mode == "fast"
    assert set(server.keys) == {f"Bearer {API_KEY}"}


def test_key_is_never_shown_or_audited(admin, project, connection_form, run_queued_jobs):
    admin.post("new-model", **connection_form)
    run_queued_jobs()
    assert API_KEY not in admin.get("models").text
    assert API_KEY not in admin.get("model", project.connections.get().id).text
    # The duplicate name is rejected, so the submitted form is rendered again.
    assert API_KEY not in admin.post("new-model", **connection_form).text
    assert API_KEY not in str(list(project.audit_entries.values()))


@pytest.mark.parametrize(
    ("invalid_fields", "expected_message"),
    [
        ({"concurrency": 0}, "greater than or equal to 1"),
        ({"tokens_per_minute": 1}, "greater than or equal to 100"),
        ({"api_key": "two words"}, "no spaces"),
        ({"base_url": "ftp://models.example.test"}, "begins with http"),
        ({"base_url": "https://models.example.test/v1?key=1"}, "Leave out any password"),
        ({"spending_cap": 5}, "needs the prices"),
    ],
)
def test_page_and_api_reject_the_same_invalid_fields(admin, project, invalid_fields, expected_message):
    fields = {"model": "big", "concurrency": 2} | invalid_fields
    assert expected_message in get_page_text(admin.post("new-model", **fields))
    assert expected_message in admin.call_api("POST", "models", fields).json()["detail"]
    assert not project.connections.exists()


@pytest.mark.parametrize(("url_suffix", "expected_key"), [("", API_KEY), ("/other", "")])
def test_saved_key_is_kept_only_while_the_url_is_unchanged(admin, project, connection, url_suffix, expected_key):
    project.connections.update(api_key=API_KEY)
    admin.post("model", connection.id, model="big", base_url=connection.base_url + url_suffix, concurrency=2)
    assert project.connections.get().api_key == expected_key


def test_key_is_not_sent_to_a_new_url(admin, project, connection, other_server, run_queued_jobs):
    project.connections.update(api_key=API_KEY)
    admin.call_api("PATCH", f"models/{connection.id}", {"base_url": other_server.url})
    assert run_queued_jobs().state == "done"
    assert set(other_server.keys) == {None}


def test_redirect_from_the_server_is_not_followed(admin, server, other_server, connection_form, run_queued_jobs):
    server.script = lambda body: (307, {}, {"Location": f"{other_server.url}/chat/completions"})
    admin.call_api("POST", "models", connection_form)
    assert run_queued_jobs().state == "failed"
    assert other_server.requests == []


def test_check_detects_a_server_without_probabilities(admin, project, connection, server, run_queued_jobs):
    server.script = lambda body: build_completion("Yes")
    admin.post("check-model", connection.id)
    run_queued_jobs()
    assert project.connections.get().mode == "array"


def test_failed_check_shows_the_servers_error(admin, connection, server, run_queued_jobs):
    server.script = lambda body: build_error_response(404, "The model scripted does not exist")
    admin.post("check-model", connection.id)
    assert run_queued_jobs().state == "failed"
    assert "The model scripted does not exist" in get_page_text(admin.get("models"))


@pytest.mark.parametrize(
    ("field_name", "expected_min", "expected_max"),
    [
        ("concurrency", 1, 512),
        ("calls_per_minute", 1, 10**9),
        ("tokens_per_minute", 100, 2 * 10**9),
        ("input_token_price", 0, None),
        ("spending_cap", 0, None),
    ],
)
def test_number_input_has_the_bounds_of_its_model_field(field_name, expected_min, expected_max):
    attributes = ConnectionForm().fields[field_name].widget.attrs

    assert attributes.get("min") == expected_min
    assert attributes.get("max") == expected_max


def test_check_job_links_to_the_list_of_models(admin, project, connection):
    admin.post("check-model", connection.id)

    assert project.jobs.get(kind="workspace.check").result_url == "/p/clinic/models/"
