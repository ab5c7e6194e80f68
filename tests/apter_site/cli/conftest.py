import pytest

from tests.support.samples import build_case, build_verdicts, to_jsonl


@pytest.fixture
def case_file(site):
    """The name of a file with two queries, whose responses have a reviewer's verdicts."""
    response = {"id": "a", "text": "Get some rest.", "verdicts": build_verdicts("yyn", reviewer="rater")}
    site.write_file("cases.jsonl", to_jsonl(build_case(responses=[response]), build_case("flu", responses=[response])))
    return "cases.jsonl"


@pytest.fixture
def model_options(server):
    return ["--model", "m", "--base-url", server.url]
