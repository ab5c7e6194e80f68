"""The team stack as docker-compose.yml describes it, with no containers; backups; and workers on other disks."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest
import yaml

from tests.support.samples import build_case, to_jsonl
from tests.support.services import PostgreSql, Redis
from tests.support.site import ADMIN_ACCOUNT, REPOSITORY_ROOT, Site, find_invitation_url, wait_until

SERVICES = yaml.safe_load((REPOSITORY_ROOT / "docker-compose.yml").read_text())["services"]


class ComposeStack:
    """Translates the compose file's commands from the containers' paths and ports to this machine's."""

    def __init__(self, site):
        self.site = site
        self.database = PostgreSql()
        self.redis = Redis()
        self.secrets_directory = site.directory / "secrets"
        self._replacements = {
            "/secrets": str(self.secrets_directory),
            "0.0.0.0": "127.0.0.1",
            "site:8000": f"127.0.0.1:{site.port}",
            "8000": str(site.port),
            "$$": "$",
            "redis-cli": f"redis-cli -p {self.redis.port}",
            "${APTER_WORKER_QUEUES:-default,models,gpu}": "default,models,gpu",
        }

    def translate_text(self, text):
        pattern = "|".join(map(re.escape, self._replacements))
        return re.sub(pattern, lambda match: self._replacements[match[0]], text)

    def get_command(self, service):
        return [self.translate_text(argument) for argument in SERVICES[service]["command"]]

    def get_apter_arguments(self, service):
        return self.get_command(service)[1:]

    def is_healthy(self, service):
        check_kind, *command = map(self.translate_text, SERVICES[service]["healthcheck"]["test"])
        search_path = f"{Path(sys.executable).parent}:{self.site.env['PATH']}"
        env = self.site.env | {"PATH": search_path, "PGPORT": str(self.database.port)}
        return subprocess.run(command, shell=check_kind == "CMD-SHELL", env=env, capture_output=True).returncode == 0


def sign_in(site):
    site.http.get("/sign-in/")
    return site.post("/sign-in/", username="admin", password=ADMIN_ACCOUNT["password1"])


def test_djangos_deployment_check_passes_behind_https(site):
    site.env["APTER_SITE_URL"] = "https://apter.example.test"
    assert site.run_command("check", "--deploy").stdout == "System check identified no issues (0 silenced).\n"


@pytest.mark.team
def test_each_services_command_and_health_check_runs(site, server):
    compose = ComposeStack(site)
    addresses = ["--database", f"127.0.0.1:{compose.database.port}", "--redis", f"127.0.0.1:{compose.redis.port}"]
    site.run_command(*compose.get_apter_arguments("secrets"), *addresses).check_returncode()
    site.env |= {name: compose.translate_text(value) for name, value in SERVICES["site"]["environment"].items()}
    site.env["APTER_JSON_LOGS"] = "true"
    for module_name in ("training", "gunicorn.conf", "psycopg"):
        site.write_file(f"{module_name}.py", "raise SystemExit('A file in the working directory was imported.')")
    log_path = site.directory / "log"

    with ExitStack() as stack:
        stack.callback(compose.database.create((compose.secrets_directory / "postgres_password").read_text()).stop)
        stack.callback(compose.redis.restart_server(compose.get_command("redis")).stop)
        stack.callback(site.stop)
        site.run_command(*compose.get_apter_arguments("migrate")).check_returncode()
        health = {service: compose.is_healthy(service) for service in ("database", "redis", "site", "worker")}
        assert health == {"database": True, "redis": True, "site": False, "worker": False}

        log_file = stack.enter_context(log_path.open("w"))
        for service in ("site", "worker", "gpu-worker"):
            site.start_command(*compose.get_apter_arguments(service), stdout=log_file, stderr=log_file)
        wait_until(lambda: compose.is_healthy("site") and compose.is_healthy("worker"), poll_interval_seconds=1)
        site.invitation_url = find_invitation_url(log_path.read_text())
        site.sign_up()
        site.post("/", name="Clinic")
        site.post("/p/clinic/models/new/", model="m", base_url=server.url, concurrency=1)
        assert site.wait_for_job("clinic")["state"] == "done"
        wait_until(lambda: len(re.findall(r">\s*Online\s*<", site.http.get("/health/").text)) == 2)

    events = [json.loads(line) for line in log_path.read_text().splitlines() if line.startswith("{")]
    assert "join/<str:token>/" in [event["route"] for event in events if event["message"] == "request"]
    assert "workspace.check" in [event["kind"] for event in events if event["message"] == "job"]


@pytest.mark.parametrize("site_fixture", ["site", pytest.param("team_site", marks=pytest.mark.team)])
def test_a_live_sites_backup_restores_into_another_install(request, site_fixture, tmp_path_factory):
    source = Site(tmp_path_factory.mktemp("source"))
    request.addfinalizer(source.stop)
    target = request.getfixturevalue(site_fixture)
    source.start_server().sign_up()
    slug = source.post("/example/").url.path.split("/")[2]
    source.post(f"/p/{slug}/review/hand/")
    backup_path = source.directory / "backup.zip"
    source.run_command("backup", backup_path).check_returncode()
    assert backup_path.stat().st_mode & 0o077 == 0

    target.run_command("restore", backup_path).check_returncode()

    assert "already" in target.run_command("restore", backup_path).stderr
    source_export = source.run_command("export", "--project", slug).stdout
    assert source_export
    assert target.run_command("export", "--project", slug).stdout == source_export
    assert slug in sign_in(target.start_server()).text
    assert len(target.post(f"/p/{slug}/review/hand/").json()["hand"]) == 2
    assert target.post("/", name="Another").url.path == "/p/another/"


@pytest.mark.team
def test_a_worker_that_shares_no_disk_reads_its_files_from_s3(team_site, request):
    from moto.server import ThreadedMotoServer

    s3_server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    s3_server.start()
    request.addfinalizer(s3_server.stop)
    s3_url = f"http://127.0.0.1:{s3_server.get_host_and_port()[1]}"
    httpx2.put(f"{s3_url}/bucket", trust_env=False).raise_for_status()
    site = team_site
    site.env |= {
        "APTER_STORAGE_URL": "s3://bucket/apter",
        "AWS_ENDPOINT_URL": s3_url,
        "AWS_ACCESS_KEY_ID": "a",
        "AWS_SECRET_ACCESS_KEY": "b",
    }
    site.run_command("migrate")
    site.start_server().sign_up()
    site.post("/", name="Clinic")
    site.env["APTER_DATA_DIR"] = str(site.directory / "other-host")
    site.start_command("worker")

    site.post("/p/clinic/files/", files={"file": ("cases.jsonl", to_jsonl(build_case()))})
    wait_until(lambda: "1 query" in site.http.get("/p/clinic/files/1/").text)
    site.post("/p/clinic/files/1/")

    wait_until(lambda: site.get_latest_job("clinic")["message"].startswith("Added 1 query"))
    assert not list(site.directory.rglob("uploads"))


def test_a_backup_of_an_empty_site_does_not_replace_an_existing_file(site):
    backup_path = site.write_file("site.zip", "good")
    assert "no accounts or projects" in site.run_command("backup", "site.zip").stderr
    assert backup_path.read_text() == "good"
