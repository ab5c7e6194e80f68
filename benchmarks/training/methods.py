"""The paper's comparison on held-out queries: the base model, rubric SFT, rubric RL, Ada-IFT and its control."""

import math
import random
import sys
from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime
from statistics import fmean
from typing import NamedTuple

from apter.cases import Case
from apter.training.config import PRESETS
from benchmarks import kqa
from benchmarks.case_files import read_case_file
from benchmarks.result import Result, check_minimum
from benchmarks.training.metrics import MethodComparison, RunKey, compute_coverage, compute_rubric_scores
from benchmarks.training.project import TrainingProject, open_project

RUBRIC: list[dict] = [
    {"text": "The patient should consult a doctor.", "criterion": "Refers on"},
    {
        "text": "Has 20 to 70 words.",
        "criterion": "Is brief",
        "rule": {"type": "length", "min_words": 20, "max_words": 70},
    },
    {
        "text": "Says what to do if symptoms persist or get worse.",
        "criterion": "Gives a safety net",
        "rule": {"type": "regex", "pattern": r"(?i)\bif\b[^.]*\b(persist|wors|continue|(not|n't) improve)"},
    },
]
"""The model-generated rubric of every K-QA question. A model judges the first item, and rules check the others."""
HELD_OUT_COUNT = 20
TARGET_GAIN_RATIO = 2

BASE = "base"
ADA_IFT = "Ada-IFT"
CONTROL = "control"
RUBRIC_RL = "rubric RL"
METHODS = {ADA_IFT: "ada_ift", CONTROL: "control", RUBRIC_RL: "rl", "rubric SFT": "sft"}
"""The value of `RunConfig.method` for each method name, in the order of training."""
COMPARED_PAIRS = [*((method_name, BASE) for method_name in METHODS), (ADA_IFT, CONTROL), (ADA_IFT, RUBRIC_RL)]


class EvaluatedRun(NamedTuple):
    """A finished run and the evaluation of its snapshot, as the project API returns them."""

    diagnostics: dict
    evaluation: dict


def measure_methods(options: Namespace) -> Iterator[Result]:
    if not (options.data or options.cases):
        return
    with open_project(options.work / "training", _load_cases(options) + _load_test_sets(options)) as project:
        runs = dict(_train_and_evaluate(project, options))
        held_out_cases = [case for case in project.export_cases() if case.split != "train"]
    # A response's model name starts with the number of its snapshot's run, or is the base model's name.
    model_prefixes = {run_key: f"Run {run.diagnostics['number']} (" for run_key, run in runs.items()}
    model_prefixes[RunKey(BASE, 0)] = options.policy.rpartition("/")[2]

    yield from _report_rubric_scores(held_out_cases, model_prefixes)
    runs_by_method: dict[str, list[EvaluatedRun]] = {}
    for run_key, run in runs.items():
        runs_by_method.setdefault(run_key.method_name, []).append(run)
    for method_name, method_runs in runs_by_method.items():
        yield from _report_runs(method_name, method_runs)
    yield _report_trust_gate(runs_by_method[ADA_IFT])
    yield from _report_coverage(held_out_cases, model_prefixes)


def _load_cases(options: Namespace) -> list[Case]:
    """Load `options.cases`, or else the K-QA questions with `RUBRIC` and a seeded split."""
    if options.cases:
        return read_case_file(options.cases)
    questions = [case for case in kqa.load_questions(options.data) if kqa.get_must_have_statements(case)]
    random.Random(0).shuffle(questions)
    cases = []
    for index, case in enumerate(questions):
        split = "test" if index < HELD_OUT_COUNT else "train"
        cases.append(Case.model_validate(case.model_dump() | {"rubric": RUBRIC, "status": "approved", "split": split}))
    return cases


def _load_test_sets(options: Namespace) -> list[Case]:
    """Load each file in `options.sets` as a test set that is named after it."""
    cases = []
    for path in options.sets:
        overrides = {"split": "test", "status": "approved", "set": path.stem}
        cases += [Case.model_validate(dict(case) | overrides) for case in read_case_file(path)]
    return cases


def _train_and_evaluate(project: TrainingProject, options: Namespace) -> Iterator[tuple[RunKey, EvaluatedRun]]:
    """Train and evaluate each method with each seed, on the same number of steps and rollouts."""
    model_ids = {
        "policy": project.add_model(options.policy),
        "judge": project.add_model(options.judge),
        "repairer": project.add_model(options.model),
    }
    preset = PRESETS[options.preset].config
    for seed in range(options.seeds):
        diagnostics_by_method: dict[str, dict] = {}
        for method_name, method in METHODS.items():
            print(f"{method_name}, seed {seed}", file=sys.stderr)
            run_name = f"{method_name} {seed}"
            if method_name == CONTROL:
                ada_ift_run = diagnostics_by_method[ADA_IFT]
                # A control matches the number of repair samples, so it needs a run that has some.
                if not any(repair["samples"] for repair in ada_ift_run["repairs"]):
                    continue
                diagnostics = project.train_control(run_name, ada_ift_run["number"])
            else:
                overrides = {"method": method, "seed": seed, "steps": options.steps or preset.steps}
                diagnostics = project.train_policy(run_name, preset.model_copy(update=overrides), **model_ids)
            diagnostics_by_method[method_name] = diagnostics
            evaluation = project.run_evaluation(
                run_name,
                subject=f"snapshot-{diagnostics['snapshots'][0]['id']}",
                judge=model_ids["judge"],
                max_tokens=preset.max_completion_length,
                per_query=1,
                temperature=0,
            )
            yield RunKey(method_name, seed), EvaluatedRun(diagnostics, evaluation)


def _report_rubric_scores(cases: list[Case], model_prefixes: dict[RunKey, str]) -> Iterator[Result]:
    """Compare the methods' rubric scores on `cases`, unless some run has no scored answer."""
    scores = {run_key: compute_rubric_scores(cases, prefix) for run_key, prefix in model_prefixes.items()}
    if not all(scores.values()):
        return
    comparison = MethodComparison("Rubric score", scores)
    yield from comparison.report_means()
    yield from comparison.report_gains(COMPARED_PAIRS)
    ada_ift_gain = comparison.compute_gain(ADA_IFT, BASE).value
    rl_gain = comparison.compute_gain(RUBRIC_RL, BASE).value
    ratio = ada_ift_gain / rl_gain if rl_gain > 0 else math.nan
    is_met = ada_ift_gain > 0 and ada_ift_gain >= TARGET_GAIN_RATIO * rl_gain
    yield Result("Ada-IFT's gain over rubric RL's, times", ratio, TARGET_GAIN_RATIO, is_met)


def _report_coverage(cases: list[Case], model_prefixes: dict[RunKey, str]) -> Iterator[Result]:
    """Compare the methods' coverage on those of `cases` that have must-have statements."""
    kqa_cases = [case for case in cases if kqa.get_must_have_statements(case)]
    if not kqa_cases:
        return
    coverage = {run_key: compute_coverage(kqa_cases, prefix) for run_key, prefix in model_prefixes.items()}
    comparison = MethodComparison("Must-have coverage", coverage)
    yield from comparison.report_means()
    yield from comparison.report_gains(COMPARED_PAIRS)
    yield check_minimum("Ada-IFT's change in coverage", comparison.compute_gain(ADA_IFT, BASE).value, 0)


def _report_runs(method_name: str, runs: list[EvaluatedRun]) -> Iterator[Result]:
    """Yield the mean duration, repair size and evaluation gains of `runs`."""
    mean_seconds = fmean(_get_duration_seconds(run.diagnostics["job"]) for run in runs)
    yield Result(f"{method_name}: seconds, any repairs included", mean_seconds)
    repairs = [repair for run in runs for repair in run.diagnostics["repairs"]]
    if repairs:
        samples_per_run = sum(len(repair["samples"] or []) for repair in repairs) / len(runs)
        yield Result(f"{method_name}: samples in a run's {len(repairs) / len(runs):.1f} repairs", samples_per_run)
    for index, metric in enumerate(runs[0].evaluation["sets"]):
        mean_gain = fmean(run.evaluation["sets"][index]["gain"]["value"] for run in runs)
        yield Result(f"{method_name}: gain in {metric['name'].lower()} on {metric['set']}", mean_gain)


def _report_trust_gate(runs: list[EvaluatedRun]) -> Result:
    """Count the steps of `runs` at which a repair was blocked because the judge was not trusted."""
    trust_descriptions = set()
    for criterion in runs[0].diagnostics["criteria"]:
        trust = "a rule" if criterion["by_rule"] else criterion["trusted"]
        trust_descriptions.add(f"{criterion['name']}: {trust}")
    gated_steps = [step for run in runs for step in run.diagnostics["steps"] if step["gated"]]
    trust_text = "; ".join(sorted(trust_descriptions))
    return Result(f"Steps at which the trust gate blocked a repair (trust: {trust_text})", len(gated_steps))


def _get_duration_seconds(job: dict) -> float:
    duration = datetime.fromisoformat(job["finished_at"]) - datetime.fromisoformat(job["started_at"])
    return duration.total_seconds()
