"""The first release's jobs and judge cache work with the current handlers."""

import inspect

from exchange.actions.archives import ARCHIVED_JOB_KIND
from judging.models import Verdict
from rubrics.models import Hold
from workspace.jobs.registry import JOB_KINDS
from workspace.models import Job

RELEASED_JOB_KIND_COUNT = 25


def test_the_fixture_has_jobs_of_every_released_kind(clinic):
    # Only an imported project has archived jobs.
    stored_kinds = {*Job.objects.values_list("kind", flat=True), ARCHIVED_JOB_KIND}
    assert len(stored_kinds) == RELEASED_JOB_KIND_COUNT


def test_every_payload_binds_to_its_handler(clinic):
    errors = {}
    for job in Job.objects.all():
        try:
            inspect.signature(JOB_KINDS[job.kind].handler).bind("context", **job.payload)
        except TypeError as error:
            errors[job.kind] = f"{error}: {job.payload}"
    assert errors == {}


def test_every_follow_up_job_kind_is_registered(clinic):
    assert set(Hold.objects.values_list("follow_up_job_kind", flat=True)) <= JOB_KINDS.keys()


def test_queued_jobs_run_to_completion(clinic, routed_server, run_queued_jobs):
    # The running connection check holds every slot of its model until its lease expires.
    clinic.jobs.filter(kind="workspace.check", state=Job.State.RUNNING).update(state=Job.State.QUEUED, lease=None)
    queued_ids = list(Job.objects.filter(state=Job.State.QUEUED).values_list("id", flat=True))
    run_queued_jobs()
    unfinished_jobs = Job.objects.filter(id__in=queued_ids).exclude(state=Job.State.DONE)
    assert list(unfinished_jobs.values_list("kind", "message")) == []


def test_judging_again_reads_the_verdict_cache(clinic, routed_server, run_queued_jobs):
    Job.objects.filter(state=Job.State.QUEUED).update(state=Job.State.CANCELLED)
    verdicts = Verdict.objects.filter(
        judge__name="scripted", response__query__project=clinic, response__query__key="cold", response__model="base"
    )
    expected_verdicts = set(verdicts.values_list("item_version", "met", "p", "cache_key"))
    verdicts.delete()
    last_judging_job = clinic.jobs.filter(kind="judging.judge").latest("id")
    Job.objects.filter(id=last_judging_job.id).update(state=Job.State.QUEUED)

    run_queued_jobs()

    assert len(expected_verdicts) == 3
    assert set(verdicts.values_list("item_version", "met", "p", "cache_key")) == expected_verdicts
    assert [request for request in routed_server.requests if "with a cold?" in str(request)] == []
