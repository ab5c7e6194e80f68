"""One real object of every kind, in one project."""

from annotation.actions.assignment import start_response_review
from annotation.actions.defects import open_defect
from apter.training.protocol import ExternalBatch, ExternalRun
from criteria.actions.proposals import create_proposal
from exchange.actions.uploads import create_upload
from judging.actions.previews import start_preview
from judging.taxonomy.actions.modes import save_mode
from rubrics.actions.generation import start_regeneration
from tests.support.samples import build_case
from tests.support.trainer import launch_unchecked_run
from training.actions.external_runs import get_or_create_external_run, submit_external_batch
from training.actions.snapshots import receive_snapshot_part
from workspace.actions.members import invite_member
from workspace.actions.tokens import issue_token
from workspace.models import Role


def create_project_objects(project, connection, add_cases, admin):
    """Create the objects as `admin`, and return the value that identifies each of them in a URL, by kind."""
    actor = admin.user
    query = add_cases(build_case(), build_case("flu"))
    response = query.responses.get()
    criterion = project.nodes.get(code="REST")
    run = launch_unchecked_run(project, connection, actor)
    receive_snapshot_part(run, 1, 0, 3, b"zip")
    job = start_regeneration(query, "Again.", actor=actor)
    invite_member(project, Role.VIEWER, actor=actor)
    create_proposal(project, "retire", "Too vague.", criterion=criterion, actor=actor)
    mode = save_mode(project, "", "", actor=actor, description="Slips.", keyword="sums")
    issue_token(project, "script", Role.ADMIN, actor=actor)
    external_run = get_or_create_external_run(project, ExternalRun(name="theirs"), actor=actor)
    submit_external_batch(external_run, "key", ExternalBatch(rollouts=[{"query": "flu", "text": "Rest."}]))
    objects = {
        "token": project.tokens.get(),
        "upload": create_upload(project, "some/set"),
        "preview": start_preview(query.rubric, "Rest.", run.judge, actor=actor),
        "member": project.memberships.get(),
        "invitation": project.invitations.get(),
        "connection": connection,
        "job": job,
        "run_job": run.job,
        "run": run,
        "preflight": run.preflight,
        "snapshot": run.snapshots.get(),
        "evaluation": project.evaluations.create(name="m", judge=run.judge, sampling={}, job=job),
        "node": criterion,
        "proposal": project.proposals.get(),
        "query": query,
        "rubric": query.rubric,
        "generation_task": query.generation_tasks.get(),
        "spot_check": project.spot_checks.create(max_defect_rate=0.1, batch_size=2),
        "generation": project.generations.get(),
        "response": response,
        "defect": open_defect(response, query.rubric, None, "Wrong.", "someone"),
        "review": start_response_review(response, actor=actor),
        "candidate": project.candidate_judges.create(
            source_judge=run.judge, baseline_judge=run.judge, member_ids=[], job=job
        ),
        "judge": project.judges.first(),
        "verdict": response.verdicts.first(),
        "mode": mode,
    }
    ids = {kind: instance.id for kind, instance in objects.items()}
    # "level" is the tree level of a criterion. "number" identifies the first run, release and taxonomy version.
    return ids | {"level": 4, "number": 1, "external_run_number": external_run.number}
