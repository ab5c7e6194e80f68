import json

import pytest


@pytest.fixture
def judged_file(site, case_file, model_options):
    result = site.run_command("judge", case_file, *model_options, "-o", "judged.jsonl")
    assert result.returncode == 0
    assert result.stdout == ""
    return "judged.jsonl"


def test_report_gives_scores_and_agreement_with_no_database(site, judged_file):
    report = json.loads(site.run_command("report", judged_file, "--json").stdout)

    assert [row["score"] for row in report["scores"]] == [0.75, 0.75]
    assert report["judges"]["m"]["n"] == 6
    assert report["judges"]["m"]["kappa"] == pytest.approx(0.4)
    assert "m: mean score 0.75 over 2 scored responses" in site.run_command("report", judged_file).stdout
    assert not (site.directory / "data" / "apter.sqlite3").exists()


def test_replay_reviews_its_budget_with_no_database(site, judged_file):
    result = site.run_command("replay", judged_file, "--judge", "m", "--budget", "0.5", "--json")

    replay = json.loads(result.stdout)
    assert len(replay["reviewed"]) == 3
    assert set(replay["estimate"]) == {"value", "low", "high"}
    assert not (site.directory / "data" / "apter.sqlite3").exists()
