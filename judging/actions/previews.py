"""Judging a pasted answer to preview a rubric."""

from dataclasses import asdict

from django.db import transaction

from apter.backends.scheduler import run_tasks
from judging.models import Judge, RubricPreview
from judging.runtime import build_judge
from judging.verdict_cache import ProjectVerdictCache
from rubrics.models import Rubric
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job
from workspace.models import User


@transaction.atomic
def start_preview(rubric: Rubric, text: str, judge: Judge, *, actor: User) -> RubricPreview:
    """Create a preview of `rubric` on the answer `text`, and enqueue the job in which `judge` judges it."""
    preview = rubric.previews.create(text=text, judge=judge)
    preview.job = enqueue_job(judge.project, "judging.try", {"preview_id": preview.id}, actor=actor)
    preview.save()
    return preview


def judge_preview(preview: RubricPreview, context: JobContext) -> None:
    """Judge the text of `preview` on every item of its rubric, and store the verdicts on it."""
    cache = ProjectVerdictCache(context.project)
    judge = build_judge(preview.judge, context, cache)
    query = preview.rubric.query
    items = [item.to_case_item() for item in preview.rubric.items.all()]
    task = judge.judge_response(query.prompt, preview.text, items, query.reference)
    [verdicts] = run_tasks([task], judge.models, context.send_heartbeat)
    cache.flush()
    RubricPreview.objects.filter(id=preview.id).update(item_verdicts=[asdict(verdict) for verdict in verdicts])
