"""Launching, pausing and restarting runs."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Q

from apter.errors import ApterError, InvalidInputError
from apter.text import format_count, replace_nul_characters
from apter.training.config import RunConfig
from apter.training.protocol import ExternalRun
from criteria.selectors.framework import get_latest_release
from judging.actions.judges import activate_judge
from judging.taxonomy.selectors import get_calibrated_taxonomy
from training.models import Repair, Run, RunPreflight, RunRubric
from training.models.runs import RunSetup
from training.selectors.queries import get_trainable_queries
from workspace.actions.audit import record_audit_entry
from workspace.actions.projects import lock_project
from workspace.jobs.queue import enqueue_job, start_unleased_job
from workspace.models import Job, Project, User
from workspace.models.secrets import generate_token, hash_token


@transaction.atomic
def launch_run(preflight: RunPreflight, *, actor: User) -> Run:
    """Launch a run on the rubrics that passed `preflight` and are still calibrated. A second call returns that run."""
    project = preflight.project
    lock_project(project)
    preflight.refresh_from_db()
    if preflight.run:
        return preflight.run
    if not preflight.can_start:
        raise InvalidInputError("This run has not passed its check.")
    rubric_ids = set(preflight.rubric_ids)
    if not preflight.judge.taxonomy:
        rubric_ids.intersection_update(get_trainable_queries(project).values_list("rubric", flat=True))
        activate_judge(preflight.judge)
    elif get_calibrated_taxonomy(project) != preflight.judge.taxonomy:
        raise InvalidInputError("The taxonomy has changed since this check. Check the settings again.")
    preflight.run = create_run(project, preflight, preflight.config, rubric_ids, actor=actor)
    preflight.save()
    return preflight.run


@transaction.atomic
def launch_control_run(run: Run, *, actor: User) -> Run:
    """Launch a control for the Ada-IFT `run`: the same RL, with as many untargeted SFT samples at the same steps."""
    lock_project(run.project)
    repair_rows = Repair.objects.filter(step__run=run).values_list("step__number", "sft_sample_ids")
    sample_counts = {step_number: len(sample_ids) for step_number, sample_ids in repair_rows if sample_ids}
    is_finished_ada_ift = run.config.method == "ada_ift" and run.job.state == Job.State.DONE
    if not (is_finished_ada_ift and sample_counts and run.repairer):
        raise InvalidInputError("A control needs a finished Ada-IFT run that made a repair, and its repair model.")
    config = run.config.model_copy(update={"method": "control", "control_sample_counts": sample_counts})
    rubric_ids = list(run.run_rubrics.filter(excluded_at_step=None).values_list("rubric", flat=True))
    return create_run(run.project, run, config, rubric_ids, actor=actor)


def create_run(
    project: Project,
    setup: RunSetup,
    config: RunConfig,
    rubric_ids: Collection[int],
    *,
    actor: User,
    external_params: ExternalRun | None = None,
) -> Run:
    """Create a run on `rubric_ids` with the models of `setup`, and enqueue its job. The caller locks the project."""
    if len(rubric_ids) < config.queries_per_step:
        rubric_count = format_count(len(rubric_ids), "rubric")
        raise InvalidInputError(f"A step takes {config.queries_per_step} queries, but only {rubric_count} can be used.")
    run = Run(
        project=project,
        number=project.runs.count() + 1,
        policy=setup.policy,
        judge=setup.judge,
        repairer=setup.repairer,
        release=get_latest_release(project),
        settings=config.model_dump(),
    )
    if external_params:
        run.external_name = external_params.name
        run.rollouts_per_step = external_params.rollouts_per_step
    policy_name = setup.policy.rstrip("/").rpartition("/")[2]
    run.job = enqueue_job(
        project,
        "training.outside" if external_params else "training.run",
        {"run_number": run.number},
        actor=actor,
        title=f"Run {run.number}: {config.display_name} on {policy_name}",
    )
    run.save()
    run_rubrics = (RunRubric(run=run, rubric_id=rubric_id) for rubric_id in sorted(rubric_ids))
    RunRubric.objects.bulk_create(run_rubrics, batch_size=1000)
    record_audit_entry(project, "run.launched", actor=actor, run=run.number, rubrics=len(rubric_ids))
    return run


def enqueue_scoring_job(run: Run, batch_key: str) -> Job:
    return enqueue_job(run.project, "training.score", {"run_number": run.number, "batch_key": batch_key}, actor=None)


@transaction.atomic
def request_pause(run: Run, *, actor: User) -> None:
    """Make the trainer of `run` save a snapshot and exit after its next step."""
    if run.external_name or run.job.state != Job.State.RUNNING:
        raise InvalidInputError(f"Run {run.number} is not in progress on this site.")
    Run.objects.filter(id=run.id).update(pause_reason=f"Paused by {actor.username}.")
    record_audit_entry(run.project, "run.paused", actor=actor, run=run.number)


@contextmanager
def pause_on_failure(run: Run) -> Iterator[None]:
    """Set the run's `pause_reason` if the block raises an `ApterError`, and re-raise the error.

    Use it around a job that the trainer waits for. The trainer then exits, and the run is paused instead of failed.
    """
    try:
        yield
    except ApterError as error:
        pause_reason = replace_nul_characters(f"It has paused itself. {error}")
        Run.objects.filter(id=run.id).update(pause_reason=pause_reason)
        raise


def start_attempt(run: Run) -> str:
    """Issue and return a new trainer token, and delete the scoring and repair jobs of the previous attempt.

    The previous token stops working, so a trainer that is left over from that attempt is locked out.
    """
    token = generate_token()
    Run.objects.filter(id=run.id).update(token_hash=hash_token(token), pause_reason="")
    Job.objects.filter(Q(id__in=run.batches.values("job")) | Q(id__in=run.steps.values("repair__job"))).delete()
    return token


@transaction.atomic
def start_manually(run: Run, *, actor: User) -> str:
    """Mark `run` as running without a worker, and return the token for `apter train` on another machine."""
    startable_states = [Job.State.QUEUED, *Job.STOPPED]
    message = "Waiting for a trainer that is started manually."
    if run.external_name or not start_unleased_job(run.job, startable_states, message):
        raise InvalidInputError(f"Run {run.number} can be started manually only while it is queued or has stopped.")
    record_audit_entry(run.project, "run.started_by_hand", actor=actor, run=run.number)
    return start_attempt(run)
