import json

from tests.support.samples import build_trace_cases, to_jsonl


def test_a_mined_and_pruned_taxonomy_classifies_traces(site, model_options):
    site.write_file("traces.jsonl", to_jsonl(*build_trace_cases(60)))
    mining_options = ["--prune", "--traces", "marked.jsonl", "-o", "modes.json"]

    assert site.run_command("mine", "traces.jsonl", *model_options, *mining_options).returncode == 0
    modes = json.loads((site.directory / "modes.json").read_text())["modes"]
    disabled_modes = [mode for mode in modes if not mode.get("enabled", True)]
    assert [mode["description"] for mode in disabled_modes] == ["Slips on signs."]

    judging_options = ["--taxonomy", "modes.json", "--name", "t", "-o", "judged.jsonl"]
    site.run_command("judge", "marked.jsonl", *model_options, *judging_options)
    report = json.loads(site.run_command("report", "judged.jsonl", "--json").stdout)
    assert report["judges"]["t"]["traces"]["specificity"]["value"] == 0.75
    assert report["judges"]["t"]["traces"]["recall"]["value"] == 1
    assert [row["score"] for row in report["scores"][:2]] == [1, 0]
