from django.utils import timezone

from apter.cases import Item
from judging.models import JudgeCallLog
from judging.verdict_cache import UNUSED_CALL_RETENTION, delete_expired_calls
from rubrics.actions.editing import edit_rubric
from tests.support.judging import build_unjudged_case
from tests.support.samples import RUBRIC, build_case


def test_only_new_item_text_causes_a_call(expert, server, add_cases, judge_all_responses):
    query = add_cases(build_case(responses=[{"id": "a", "text": "Rest."}, {"id": "b", "text": "Rest."}]))
    judge_all_responses()
    renamed_item = Item(**RUBRIC[0] | {"id": "renamed", "weight": 1})
    rewritten_item = Item(**RUBRIC[1] | {"text": "Recommends tea."})
    edit_rubric(query, query.rubric_id, [renamed_item, rewritten_item], actor=expert.user)

    job = judge_all_responses()

    assert job.message == "Stored 4 new verdicts."
    # The two responses have one text: three calls for the first rubric, and one for the rewritten item.
    assert len(server.requests) == 4


def test_preview_of_a_judged_text_makes_no_call(
    expert, connection, server, add_cases, judge_all_responses, run_queued_jobs
):
    query = add_cases(build_unjudged_case(text="Rest."))
    judge_all_responses()

    expert.post("preview-rubric", query.rubric_id, text="Rest.", judge=connection.id)
    run_queued_jobs()

    assert len(query.rubric.previews.get().item_verdicts) == 3
    assert len(server.requests) == 3


def test_expired_calls_are_deleted_unless_a_verdict_refers_to_them(
    project, expert, connection, add_cases, judge_all_responses
):
    query = add_cases(build_unjudged_case())
    expert.post("preview-rubric", query.rubric_id, text="Only a preview.", judge=connection.id)
    judge_all_responses()
    JudgeCallLog.objects.update(created_at=timezone.now() - UNUSED_CALL_RETENTION)
    assert JudgeCallLog.objects.count() == 2

    delete_expired_calls(project)

    assert "Get some rest." in JudgeCallLog.objects.get().prompt_prefix
