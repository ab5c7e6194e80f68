import json

import pytest

from tests.support.samples import build_case, to_jsonl
from tests.support.scripted_server import build_completion, build_default_reply

PROBE_CALL_COUNT = 3


@pytest.fixture
def generate_command(site, model_options):
    """The arguments for a file in which one query has a rubric and two have none."""
    site.write_file("in.jsonl", to_jsonl(build_case(), {"prompt": "Good?"}, {"prompt": "Bad?"}))
    return ["generate", "in.jsonl", "--framework", "medicine", *model_options]


def test_the_estimate_counts_only_queries_with_no_rubric(site, generate_command):
    estimate = site.run_command(*generate_command, "--estimate").stdout
    assert estimate.startswith("2 queries to generate for: about 12 calls")


def test_a_failed_query_is_reported_and_a_second_run_resumes_from_the_stage_file(site, server, generate_command):
    server.script = lambda body: build_completion("No") if "Bad?" in str(body) else build_default_reply(body)
    first_run = site.run_command(*generate_command, "--stages", "stages.jsonl")

    rubrics = [json.loads(line).get("rubric", []) for line in first_run.stdout.splitlines()]
    criterion_ids = [[item["criterion"] for item in rubric] for rubric in rubrics]
    assert criterion_ids == [["REST", "WATER", "HARM"], ["MED-001", "MED-002"], []]
    assert first_run.returncode == 3
    assert "The router failed" in first_run.stderr

    server.script = build_default_reply
    server.requests.clear()
    assert site.run_command(*generate_command, "--stages", "stages.jsonl").returncode == 0
    assert len(server.requests) == 6 + PROBE_CALL_COUNT
    assert not (site.directory / "data").exists()


def test_a_role_takes_its_own_model_and_prompt_and_its_findings_survive_an_import(site, server, model_options):
    site.write_file("in.jsonl", to_jsonl({"prompt": "Good?"}))
    site.write_file("auditor.txt", "Be harsh.")
    role_options = ["--role-model", "auditor=strict", "--prompt", "auditor=auditor.txt"]

    result = site.run_command(
        "generate", "in.jsonl", "--framework", "medicine", *model_options, *role_options, "-o", "out.jsonl"
    )

    assert [body["model"] for body in server.requests if "Be harsh." in str(body)] == ["strict"]
    assert "The refiner left 0 of 1 unchanged" in result.stderr
    site.run_command("import", "out.jsonl", "--project", "P")
    exported_case = json.loads(site.run_command("export", "--project", "P").stdout)
    assert exported_case["findings"][0]["problem"] == "unclear"
