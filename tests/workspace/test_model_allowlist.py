"""The hosts and directories that the operator allows. No test here sends a request to another machine."""

import pytest

from tests.support.samples import build_case


def add_connection(admin, **fields):
    """Save a connection through the API, without running its check."""
    return admin.call_api("POST", "models", {"model": "m"} | fields)


@pytest.fixture
def allowed_directory(settings, tmp_path):
    directory = tmp_path / "models"
    directory.mkdir()
    settings.MODEL_DIRECTORIES = [directory]
    return directory


@pytest.mark.parametrize(
    ("base_url", "expected_status_code"),
    [
        ("https://models.example.test/v1", 200),
        ("https://a.lab.test:8443/v1", 200),
        ("http://a.lab.test/v1", 400),
        ("https://models.example.test.other.test/v1", 400),
        ("https://other.test/models.example.test", 400),
    ],
)
def test_only_listed_hosts_can_be_saved(admin, settings, base_url, expected_status_code):
    settings.EXTERNAL_MODEL_HOSTS = ["models.example.test", "*.lab.test:8443"]
    assert add_connection(admin, base_url=base_url).status_code == expected_status_code


@pytest.mark.parametrize(
    ("external_hosts", "local_only", "expected_message"),
    [([], False, "may not be reached"), (["127.0.0.1"], True, "forbids external")],
)
def test_worker_validates_the_host_again(
    admin, add_cases, connection, server, settings, run_queued_jobs, external_hosts, local_only, expected_message
):
    add_cases(build_case())
    settings.INTERNAL_MODEL_HOSTS = []
    settings.EXTERNAL_MODEL_HOSTS = external_hosts
    admin.call_api("PATCH", "", {"local_only": local_only})
    admin.post("judge", judge=connection.id)
    assert expected_message in run_queued_jobs().message
    assert server.requests == []


def test_model_in_an_allowed_directory_can_be_saved(admin, allowed_directory):
    assert add_connection(admin, model=f"{allowed_directory}/mine").status_code == 200


def test_model_outside_the_allowed_directories_is_rejected(admin, allowed_directory, tmp_path):
    symlink = allowed_directory / "link"
    symlink.symlink_to(tmp_path)
    for path in (tmp_path, f"{allowed_directory}/../other", symlink, f"{allowed_directory}-2", "tests", "~"):
        assert "load only from" in add_connection(admin, model=str(path)).json()["detail"], path


def test_hub_model_is_rejected_when_downloads_are_disabled(admin, settings):
    settings.USE_HUB = False
    assert "disabled downloads" in add_connection(admin, model="some/model").json()["detail"]


@pytest.mark.model
def test_custom_code_in_a_model_directory_never_runs(admin, run_queued_jobs, tmp_path):
    marker_file = tmp_path / "executed"
    (tmp_path / "config.json").write_text('{"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}')
    (tmp_path / "custom.py").write_text(f"open({str(marker_file)!r}, 'w')")
    add_connection(admin, model=str(tmp_path))
    assert run_queued_jobs().state == "failed"
    assert not marker_file.exists()
