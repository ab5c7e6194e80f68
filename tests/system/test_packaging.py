"""The two distributions, installed without the `local` extra and used outside the checkout."""

import re
import shutil
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from tests.support.site import REPOSITORY_ROOT, Site, wait_until

LIBRARY_DIRECTORY = REPOSITORY_ROOT / "distributions" / "library"
CONSTRAINTS_PATH = REPOSITORY_ROOT / "constraints.txt"
LIBRARY_SCRIPT = """
import importlib.util, sys

import apter.casefile, apter.client, apter.generation.files, apter.report, apter.taxonomy
import training.model
from apter.backends import connect
from apter.backends.base import ModelSpec
from apter.cases import Item
from apter.frameworks.reading import load_framework
from apter.judge import Judge

assert not importlib.util.find_spec("django")
assert load_framework("medicine")
[verdict] = Judge(connect(ModelSpec("m", sys.argv[1])))("A cold?", "Get some rest.", [Item(text="Recommends rest.")])
print(verdict.met)
"""


def build_wheel(project_directory, output_directory):
    """Build a source distribution, and a wheel from it. Return the wheel's path."""
    subprocess.run([sys.executable, "-m", "build", "--outdir", output_directory, project_directory], check=True)
    return next(output_directory.glob("*.whl"))


def build_git_url(project_directory, output_directory):
    subdirectory = "" if project_directory == REPOSITORY_ROOT else "#subdirectory=distributions/library"
    return f"git+{REPOSITORY_ROOT.as_uri()}{subdirectory}"


def read_project_table(project_directory):
    return tomllib.loads((project_directory / "pyproject.toml").read_text())["project"]


@pytest.fixture(params=[build_wheel, build_git_url])
def install_distribution(request, tmp_path):
    """Return a function that installs a project into a new environment, and returns that one's `bin` directory."""
    environment_directory = tmp_path / "venv"

    def install_project(project_directory):
        venv.create(environment_directory)
        source = request.param(project_directory, tmp_path / "dist")
        pip = [sys.executable, "-m", "pip", "--python", environment_directory / "bin" / "python"]
        subprocess.run([*pip, "install", "-q", "--no-compile", "-c", CONSTRAINTS_PATH, source], check=True)
        return environment_directory / "bin"

    yield install_project
    shutil.rmtree(environment_directory)


@pytest.mark.packaging
def test_an_installed_site_serves_pages_and_runs_jobs(tmp_path, install_distribution, server, request):
    site = Site(tmp_path, command=install_distribution(REPOSITORY_ROOT) / "apter", PYTHONPATH="")
    request.addfinalizer(site.stop)
    site.start_server().sign_up()
    project_url = site.post("/example/").url
    slug = project_url.path.split("/")[2]
    assert "Solve" in site.http.get(f"{project_url}rubrics/").text
    assert site.http.get("/static/vendor/katex/katex.min.js").is_success

    site.post(f"{project_url}models/1/check/")
    assert "need the `local` extra" in site.wait_for_job(slug)["message"]

    site.post(f"{project_url}models/new/", model="scripted", base_url=server.url, concurrency=8)
    site.post(f"{project_url}responses/judge/", judge=4)
    wait_until(lambda: site.get_latest_job(slug)["message"].startswith("Stored"))
    assert '"judge":"scripted"' in site.http.get(f"{project_url}files/export/").text


@pytest.mark.packaging
def test_the_library_works_without_django_beside_a_users_training_directory(tmp_path, install_distribution, server):
    python = install_distribution(LIBRARY_DIRECTORY) / "python"
    (tmp_path / "training").mkdir()
    (tmp_path / "training" / "model.py").touch()

    output = subprocess.check_output([python, "-E", "-c", LIBRARY_SCRIPT, server.url], cwd=tmp_path, text=True)

    assert output == "True\n"


def test_the_library_declares_the_same_version_and_requirements_as_the_site():
    site_project = read_project_table(REPOSITORY_ROOT)
    library_project = read_project_table(LIBRARY_DIRECTORY)

    assert library_project["version"] == site_project["version"]
    assert set(library_project["dependencies"]) <= set(site_project["dependencies"])
    assert library_project["optional-dependencies"].items() <= site_project["optional-dependencies"].items()


def test_every_declared_requirement_is_pinned_and_installed_at_that_version():
    project = read_project_table(REPOSITORY_ROOT)
    declared = [*project["dependencies"], *project["optional-dependencies"]["local"]]
    pins = [Requirement(line) for line in re.findall(r"^[a-z].*", CONSTRAINTS_PATH.read_text(), re.MULTILINE)]
    pins_by_name = {pin.name: pin for pin in pins if pin.marker is None or pin.marker.evaluate()}

    for requirement in map(Requirement, declared):
        installed_version = Version(version(requirement.name))
        assert installed_version in pins_by_name[requirement.name].specifier, requirement.name
        assert installed_version in requirement.specifier, requirement.name
