"""Summary of a Haystack's evaluation benchmark as cases: `python -m benchmarks.summhay DIR > summhay.jsonl`."""

import json
import sys
from pathlib import Path

from apter.casefile import serialize_case
from apter.cases import Case

MET_BY_COVERAGE = {
    "fully_covered": True,
    "partially_covered": True,
    "not_covered": False,
    "FULL_COVERAGE": True,
    "PARTIAL_COVERAGE": True,
    "NO_COVERAGE": False,
}
JUDGE_KEY_PREFIX = "predictions_"


def load_cases(summhay_directory: Path) -> list[Case]:
    """Load one case for each subtopic, with its insights as the items and its summaries as the responses."""
    entries = json.loads((summhay_directory / "eval_benchmark_data.json").read_text(encoding="utf-8"))
    cases_by_id: dict[str, dict] = {}
    for entry in entries:
        case_id = entry["subtopic_id"]
        if case_id not in cases_by_id:
            rubric = [{"id": row["insight_id"], "text": row["insight"]} for row in entry["reference_insights"]]
            cases_by_id[case_id] = {"id": case_id, "prompt": entry["subtopic"], "rubric": rubric, "responses": []}
        responses = cases_by_id[case_id]["responses"]
        summary = "\n".join(entry["summary"])
        responses.append({"id": str(len(responses)), "text": summary, "verdicts": _build_verdicts(entry)})
    return [Case.model_validate(case) for case in cases_by_id.values()]


def get_judge_names(cases: list[Case]) -> list[str]:
    """Return the sorted names of the recorded judges, which are the same for every response in `cases`."""
    return sorted({verdict.judge for verdict in cases[0].responses[0].verdicts if verdict.judge})


def _build_verdicts(entry: dict) -> list[dict]:
    """Build the verdicts of the judges and the annotator in `entry`. Partial coverage counts as met."""
    judge_keys = [key for key in entry if key.startswith(JUDGE_KEY_PREFIX)]
    authors_by_key = {key: {"judge": key.removeprefix(JUDGE_KEY_PREFIX)} for key in judge_keys}
    authors_by_key["annotation"] = {"reviewer": "annotator"}
    verdicts = []
    for key, author in authors_by_key.items():
        for label in entry[key]:
            verdicts.append({"item": label["insight_id"], "met": MET_BY_COVERAGE.get(label["coverage"]), **author})
    return verdicts


if __name__ == "__main__":
    sys.stdout.writelines(map(serialize_case, load_cases(Path(sys.argv[1]))))
