"""What every route of the API has in common: bodies, errors, filters and pages."""

import pytest

from workspace.models import Role

MODELS_URL = "/api/projects/clinic/models"


@pytest.mark.parametrize(
    ("body", "expected_detail"),
    [
        ({}, "model: This field is required."),
        ({"model": "m", "modle": "m"}, "modle: Extra inputs are not permitted"),
        ({"model": "m", "concurrency": 0}, "concurrency: Ensure this value is greater than or equal to 1."),
        ({"model": "m", "prompt_price": -1}, "prompt_price: Ensure this value is greater than or equal to 0."),
        ([], "Invalid data. Expected a dictionary, but got list."),
    ],
)
def test_an_invalid_body_gets_400_and_names_the_field(admin, body, expected_detail):
    response = admin.call_api("POST", "models", body)
    assert response.status_code == 400
    assert response.json() == {"detail": expected_detail}


@pytest.mark.parametrize("number", ['"nan"', '"inf"', "NaN", "1e999"])
def test_a_non_finite_number_is_rejected(admin, number):
    response = admin.client.post(MODELS_URL, f'{{"model": "m", "prompt_price": {number}}}', "application/json")
    assert response.status_code == 400


@pytest.mark.parametrize("content", [b"{", b"\xff", b'{"model": "\\ud800"}', b"[" * 10_000])
def test_malformed_json_gets_400(admin, content):
    response = admin.client.post(MODELS_URL, content, "application/json")
    assert response.status_code == 400
    assert response.json()["detail"].startswith("The request body is not valid JSON")


def test_the_role_is_checked_before_the_body(expert):
    assert expert.client.post(MODELS_URL, b"{", "application/json").status_code == 403


@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain"])
def test_a_body_is_json_whatever_the_headers_say(admin, content_type):
    response = admin.client.post(MODELS_URL, '{"model": "a/b"}', content_type, headers={"Accept": "text/html"})
    assert response.json()["name"] == "b"


def test_a_nul_character_is_stored_as_its_symbol(admin):
    assert admin.call_api("POST", "models", {"model": "a/b", "name": "x\0"}).json()["name"] == "x␀"
    assert len(admin.call_api("GET", "models?name=x%00").json()["results"]) == 1


@pytest.mark.parametrize(
    ("url", "expected_detail"),
    [
        ("/api/projects/clinic/jobs/987654", "Not found: job 987654."),
        (f"/api/projects/clinic/jobs/{10**30}", f"Not found: job {10**30}."),
        ("/api/projects/other/jobs", "Not found: project other."),
        ("/api/nothing", "Not found: /api/nothing. The routes are listed at /api/docs."),
    ],
)
def test_a_404_names_the_resource(admin, url, expected_detail):
    response = admin.client.get(url)
    assert response.status_code == 404
    assert response.json() == {"detail": expected_detail}


@pytest.mark.parametrize("method", ["PUT", "OPTIONS"])
def test_an_unsupported_method_gets_405(admin, method):
    assert admin.call_api(method, "models").status_code == 405


@pytest.mark.parametrize("query", ["limit=0", "limit=1001", "after=-1", "role=x", "role=", f"role={2**63}"])
def test_an_invalid_list_parameter_gets_400_and_is_named(admin, query):
    response = admin.call_api("GET", f"members?{query}")
    assert response.status_code == 400
    assert response.json()["detail"].startswith(query.partition("=")[0] + ": ")


def test_a_filter_applies_across_pages(admin, make_member):
    for name in ("first", "second", "third"):
        make_member(name, Role.VIEWER)

    first_page = admin.call_api("GET", "members?role=1&limit=2").json()
    second_page = admin.call_api("GET", f"members?role=1&limit=2&after={first_page['next']}").json()

    assert [member["username"] for member in first_page["results"]] == ["first", "second"]
    assert [member["username"] for member in second_page["results"]] == ["third"]
    assert second_page["next"] is None


@pytest.mark.parametrize(("path", "body"), [("invitations", {}), ("tokens", {"name": "script"})])
def test_an_integer_choice_can_be_written_as_a_float(admin, path, body):
    assert admin.call_api("POST", path, body | {"role": 2.0}).status_code == 200
    assert admin.call_api("GET", path).json()["results"][0]["role"] == Role.ANNOTATOR
