"""Building a candidate judge from the labels, and testing it."""

import io

from annotation.selectors.agreement import LabelSet
from exchange.actions.imports import import_cases
from judging.models import EffectiveVerdict
from tests.support.pages import get_page_text
from tests.support.review_queue import build_labeled_case, build_threshold_cases, review_query
from workspace.actions.projects import create_project

# The judge says met from 0.5, so it is too lenient for a reviewer with the strict threshold.
STRICT_THRESHOLD = 0.75
JUDGE_THRESHOLD = 0.5


def build_candidate(member, source_judge, run_queued_jobs, **options):
    """Request a candidate for `source_judge`, run its job, and return its page."""
    page = member.post("new-candidate", source_judge.id, **options)
    assert run_queued_jobs().state == "done"
    return member.get("candidate", page.context["candidate"].id)


def test_a_better_candidate_is_recommended(admin, add_cases, project, run_queued_jobs):
    add_cases(*build_threshold_cases(80, STRICT_THRESHOLD))

    page = build_candidate(admin, project.judges.get(), run_queued_jobs)

    comparison = page.context["comparison"]
    assert comparison.is_recommended
    assert comparison.kappa > 0.8
    assert comparison.baseline_kappa < 0.8
    assert page.context["flipped_to_met_count"] == 0
    assert page.context["page"].paginator.count > 10


def test_a_candidate_can_be_activated_and_reverted(admin, add_cases, project, run_queued_jobs):
    add_cases(*build_threshold_cases(80, STRICT_THRESHOLD), build_labeled_case("unreviewed", 0.6, None))
    source_judge = project.judges.get()
    candidate_judge = build_candidate(admin, source_judge, run_queued_jobs).context["judge"]
    unreviewed_verdicts = EffectiveVerdict.objects.filter(response__query__key="unreviewed")
    assert unreviewed_verdicts.get().verdict.met is True

    for judge, expected_met in [(candidate_judge, False), (source_judge, True)]:
        admin.post("activate-judge", judge.id)
        assert run_queued_jobs().state == "done"
        assert unreviewed_verdicts.get().verdict.met is expected_met
        assert project.judges.get(is_active=True) == judge


def test_a_candidate_that_is_no_better_is_not_recommended(expert, add_cases, project, run_queued_jobs):
    add_cases(*build_threshold_cases(60, JUDGE_THRESHOLD))

    page = build_candidate(expert, project.judges.get(), run_queued_jobs)

    assert "Not recommended" in get_page_text(page)


def test_test_split_labels_and_non_blind_labels_are_not_used_for_calibration(expert, add_cases, project):
    add_cases(*(case | {"split": "test"} for case in build_threshold_cases(40, STRICT_THRESHOLD)))
    review_query(expert, add_cases(build_labeled_case("flu", 0.9, None)), "unmet")

    page = expert.post("new-candidate", project.judges.get().id)

    assert "has 0 labels there" in get_page_text(page)


def test_a_few_shot_judge_gets_corrections_only_from_other_queries(
    admin, add_cases, connection, server, project, run_queued_jobs
):
    unjudged_cases = [build_labeled_case(f"flu {index}", 0.9, index % 2 == 0) for index in range(24)]
    for case in unjudged_cases:
        del case["responses"][0]["verdicts"][0]
    add_cases(*unjudged_cases)
    admin.post("judge", judge=connection.id)
    run_queued_jobs()
    review_query(admin, project.queries.get(key="flu 1"), {"choice": "unmet", "reason": "It must say for how long."})
    server.requests.clear()

    build_candidate(admin, project.judges.get(), run_queued_jobs, use_few_shot="on")

    prompts = [str(request) for request in server.requests]
    assert {"for how long" in prompt for prompt in prompts if "flu 1?" in prompt} == {False}
    assert {"for how long" in prompt for prompt in prompts if "flu 1?" not in prompt} == {True}


def test_the_baseline_is_the_judge_with_the_effective_verdicts(expert, add_cases, project, run_queued_jobs):
    cases = build_threshold_cases(80, JUDGE_THRESHOLD)
    for case in cases:
        verdicts = case["responses"][0]["verdicts"]
        probability = verdicts[0]["p"]
        verdicts.insert(0, verdicts[0] | {"judge": "strict", "met": probability > 0.9, "p": probability / 1.8})
    add_cases(*cases)

    page = build_candidate(expert, project.judges.get(name="strict"), run_queued_jobs)

    assert page.context["candidate"].baseline_judge.name == "first"
    assert "Not recommended" in get_page_text(page)


def test_tuning_labels_do_not_test_the_candidate(admin, add_cases, project, run_queued_jobs):
    add_cases(*build_threshold_cases(40, STRICT_THRESHOLD))
    source_judge = project.judges.get()
    candidate_judge = build_candidate(admin, source_judge, run_queued_jobs).context["judge"]

    sections = admin.get("agreement").context["judges"]

    assert {section["judge"]: section["independent"].n for section in sections} == {
        source_judge: 40,
        candidate_judge: 0,
    }


def test_tuning_labels_do_not_test_the_candidate_after_an_export_and_import(admin, add_cases, project, run_queued_jobs):
    add_cases(*build_threshold_cases(40, STRICT_THRESHOLD))
    build_candidate(admin, project.judges.get(), run_queued_jobs)
    copied_project = create_project("Copy", actor=None)

    import_cases(copied_project, io.BytesIO(admin.get("export").getvalue()), "cases.jsonl", actor=None)

    label_set = LabelSet(copied_project)
    label_counts = {judge.name: len(label_set.compare_with_judge(judge)) for judge in copied_project.judges.all()}
    assert label_counts == {"first": 40, "first, calibrated": 0}
