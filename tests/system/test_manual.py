"""The manual names every command, option and setting, its links resolve, and its commands run."""

import os
import re
import subprocess

import pytest

from apter_site.cli.arguments import build_parser
from tests.support.samples import build_case, to_jsonl
from tests.support.site import APTER_COMMAND, REPOSITORY_ROOT

SOURCE_PACKAGES = (
    "apter",
    "apter_site",
    "workspace",
    "criteria",
    "rubrics",
    "judging",
    "annotation",
    "training",
    "exchange",
)
DOCS_DIRECTORY = REPOSITORY_ROOT / "docs"
PAGES = {path: path.read_text() for path in [REPOSITORY_ROOT / "README.md", *sorted(DOCS_DIRECTORY.glob("*.md"))]}
COMMAND_BLOCKS = {
    f"{path.stem}-{index}": block
    for path, text in PAGES.items()
    for index, block in enumerate(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    if block.startswith("apter")
}


def get_heading_anchors(page_text):
    headings = re.findall(r"^#+ (.*)", page_text, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_command_and_option_is_in_the_reference():
    reference = PAGES[DOCS_DIRECTORY / "reference.md"]
    _, subparsers = build_parser()
    for name, subparser in subparsers.items():
        for term in {f"apter {name}", *re.findall(r"--[a-z-]+", subparser.format_usage())}:
            assert re.search(rf"{term}(?![\w-])", reference), f"{name}: {term}"


def test_the_settings_page_lists_exactly_the_variables_that_are_read():
    source_paths = [path for package in SOURCE_PACKAGES for path in (REPOSITORY_ROOT / package).rglob("*.py")]
    source_text = "\n".join(path.read_text() for path in [*source_paths, REPOSITORY_ROOT / "docker-compose.yml"])
    used_names = {name.removesuffix("_FILE") for name in re.findall(r"\bAPTER_[A-Z_]*[A-Z]\b", source_text)}

    assert used_names == set(re.findall(r"APTER_[A-Z_]+", PAGES[DOCS_DIRECTORY / "settings.md"]))


@pytest.mark.parametrize("page_path", PAGES, ids=lambda path: path.stem)
def test_links_resolve(page_path):
    for relative_path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page_path]):
        target_path = (page_path.parent / relative_path).resolve() if relative_path else page_path
        assert target_path.exists(), relative_path
        if anchor:
            assert anchor in get_heading_anchors(PAGES[target_path])


@pytest.mark.parametrize("page_path", PAGES, ids=lambda path: path.stem)
def test_cited_source_paths_exist(page_path):
    top_directories = "|".join([*SOURCE_PACKAGES, "tests", "static", "templates", "benchmarks", "distributions"])
    cited_paths = re.findall(rf"`((?:{top_directories})/[a-z0-9_/.-]+)`", PAGES[page_path])
    assert [path for path in cited_paths if not (REPOSITORY_ROOT / path).exists()] == []


@pytest.mark.parametrize("block_name", COMMAND_BLOCKS)
def test_command_examples_run(block_name, site, server):
    script = COMMAND_BLOCKS[block_name].replace("URL", server.url)
    responses = [
        {"text": f"{method} gives {answer}", "correct": answer == 4}
        for answer, method in enumerate(["Adding", "Halving", "Guessing"], start=3)
    ]
    cases = to_jsonl(*(build_case(f"q{number}", reference="4", responses=responses) for number in range(20)))
    for file_name in re.findall(r"[\w-]+\.jsonl", script):
        site.write_file(file_name, cases)
    if "backup" in script:
        site.write_file("cases.jsonl", cases)
        site.run_command("import", "cases.jsonl", "--project", "p")
    env = site.env | {"PATH": f"{APTER_COMMAND.parent}:{os.environ['PATH']}"}

    result = subprocess.run(["sh", "-ec", script], cwd=site.directory, env=env, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
