import json
import re

from tests.support.samples import build_case, to_jsonl
from tests.support.scripted_server import build_completion, build_default_reply, build_error_response


def get_first_verdicts(case_file_text):
    first_case = json.loads(case_file_text.splitlines()[0])
    return first_case["responses"][0]["verdicts"]


def test_unscored_verdicts_are_written_and_the_exit_code_is_3(site, server, case_file, model_options):
    def reply(body):
        if re.search("flu.*water", str(body)):
            return build_completion("Hm", top_probabilities={"Hm": 1})
        return build_default_reply(body)

    server.script = reply
    result = site.run_command("judge", case_file, *model_options, "--mode", "fast")

    assert result.returncode == 3
    assert result.stdout.count('"met": null') == 1
    assert len(result.stdout.splitlines()) == 2


def test_finished_verdicts_are_written_when_the_model_fails(site, server, case_file, model_options):
    def reply(body):
        return build_error_response(401, "Expired") if "flu" in str(body) else build_default_reply(body)

    server.script = reply
    result = site.run_command("judge", case_file, *model_options, "--concurrency", "1")

    assert result.returncode == 1
    assert result.stdout.count('"judge": "m"') == 3


def test_a_second_run_asks_only_about_the_edited_item_and_replaces_its_verdict(site, server, case_file, model_options):
    judged_cases = site.run_command("judge", case_file, *model_options).stdout
    site.write_file("edited.jsonl", judged_cases.replace("Recommends water.", "Recommends some.", 1))
    server.requests.clear()

    verdicts = get_first_verdicts(site.run_command("judge", "edited.jsonl", *model_options).stdout)

    assert [verdict["met"] for verdict in verdicts if verdict.get("judge") == "m"] == [True, True, False]
    assert sum("Response:" in str(body) for body in server.requests) == 1


def test_a_cascade_also_writes_its_members_verdicts(site, server, case_file):
    cascade_options = ["--stronger", f"big@{server.url}", "--confidence", "0.85", "--name", "both"]
    result = site.run_command("judge", case_file, "--model", "small", "--base-url", server.url, *cascade_options)

    judge_names = [verdict.get("judge") for verdict in get_first_verdicts(result.stdout)]
    assert judge_names[-8:] == ["small", "both", "small", "big", "both", "small", "big", "both"]


def test_a_spending_cap_stops_the_command_and_its_verdicts_are_written(site, model_options):
    site.write_file("in.jsonl", to_jsonl(*(build_case(f"cold{number}") for number in range(40))))

    result = site.run_command("judge", "in.jsonl", *model_options, "--prices", "1000,0", "--cap", "1.2")

    cost = float(re.search(r"Cost: (\S+)\.", result.stderr)[1])
    assert result.returncode == 1
    assert "spending cap of 1.2" in result.stderr
    assert 0 < cost <= 1.2
    assert result.stdout.count('"judge": "m"') == round(cost / 0.01)
