"""The preflight check, which validates a run's settings, queries and models before launch."""

from django.db import transaction

from apter.cases import ANY_ERROR_ITEM
from apter.errors import ApterError, InvalidInputError
from apter.text import format_count
from apter.training.config import RunConfig
from judging.models import Judge
from judging.taxonomy.actions.classification import get_or_create_classifier_judge
from judging.taxonomy.selectors import get_calibrated_taxonomy
from rubrics.actions.approval import apply_latest_release
from rubrics.actions.checklists import ensure_checklists
from rubrics.actions.versions import NewRubricVersion
from rubrics.models import Query
from training.actions import preflight_checks
from training.actions.preflight_checks import PreflightFinding, build_finding
from training.models import RunPreflight
from training.selectors.queries import get_held_out_queries, get_trainable_queries
from workspace.actions.connections import set_default_connection
from workspace.db.batches import iter_chunks
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job
from workspace.models import Connection, Project, User


@transaction.atomic
def start_preflight(
    project: Project, policy: Connection, judge: Judge, repairer: Connection | None, config: RunConfig, *, actor: User
) -> RunPreflight:
    """Store the settings of a run and enqueue their check. `repairer` is used only if the method is Ada-IFT."""
    apply_latest_release(project)
    if config.method == "control":
        raise InvalidInputError("The method cannot be control. Launch a control from the Ada-IFT run that it matches.")
    if policy.base_url:
        raise InvalidInputError(f"{policy.name} is behind a server. Training needs a Hugging Face name or a directory.")
    if config.reward == "taxonomy":
        judge = get_or_create_classifier_judge(judge, get_calibrated_taxonomy(project))
    elif not get_trainable_queries(project).exists():
        raise InvalidInputError("No query of the train split has a calibrated rubric. Approve some rubrics first.")
    if config.method != "ada_ift":
        repairer = None
    elif not repairer:
        raise InvalidInputError("Ada-IFT needs a model that writes the repairs.")

    preflight = project.preflights.create(
        policy=policy.model, judge=judge, repairer=repairer, settings=config.model_dump()
    )
    preflight.job = enqueue_job(
        project,
        "training.check",
        {"preflight_id": preflight.id},
        actor=actor,
        title="Check a run's settings",
    )
    preflight.save()
    set_default_connection(project, "policy", policy)
    if repairer:
        set_default_connection(project, "repairer", repairer)
    return preflight


def run_preflight(preflight: RunPreflight, context: JobContext) -> None:
    """Run every check, and store the findings and the IDs of the usable rubrics in `preflight`."""
    config = preflight.config
    queries, findings = _select_usable_queries(preflight, context)
    if config.reward == "taxonomy":
        rubric_ids = _ensure_blank_checklists(preflight.project, queries, context)
    else:
        rubric_ids = [query.rubric_id or 0 for query in queries]

    if len(queries) < config.queries_per_step:
        text = f"A step takes {config.queries_per_step} queries, but there are only {len(queries)}."
        findings.append(build_finding("stop", text))
    elif config.reward != "answer":
        context.set_message("Testing the judge.")
        if config.reward == "rubric":
            findings.append(preflight_checks.check_empty_response_score(queries))
        findings.append(preflight_checks.check_judge_responds(preflight, rubric_ids, context))
        findings.append(preflight_checks.check_judge_trust(preflight.judge))
        findings.append(preflight_checks.check_judge_cost(preflight, queries))

    if preflight.repairer:
        if preflight.repairer.model == preflight.policy:
            text = "The policy would write its own repairs. A stronger model writes better ones."
            findings.append(build_finding("warn", text))
        context.set_message("Testing the model that writes repairs.")
        findings.append(preflight_checks.check_repairer_responds(preflight.repairer, config, context))
    if not get_held_out_queries(preflight.project).exists():
        text = "No validation or test query can be scored, so the run cannot be evaluated."
        findings.append(build_finding("warn", text))

    preflight.findings = findings
    preflight.rubric_ids = rubric_ids
    preflight.save()


def _select_usable_queries(preflight: RunPreflight, context: JobContext) -> tuple[list[Query], list[PreflightFinding]]:
    """Return the trainable queries that pass every query check, and a finding for each check."""
    uses_taxonomy = preflight.config.reward == "taxonomy"
    queries = list(get_trainable_queries(preflight.project, include_uncalibrated=uses_taxonomy))
    unit = "query" if uses_taxonomy else "calibrated rubric"
    findings = [build_finding("ok", f"The train split has {format_count(len(queries), unit)}.")]

    context.set_message("Tokenizing the prompts with the policy's tokenizer.")
    try:
        exclusions = preflight_checks.find_excluded_queries(preflight, queries)
    except ApterError as error:
        return queries, [*findings, build_finding("stop", str(error))]

    excluded_ids: set[int] = set()
    for exclusion in exclusions:
        findings.append(exclusion.to_finding())
        excluded_ids.update(exclusion.query_ids)
    return [query for query in queries if query.id not in excluded_ids], findings


def _ensure_blank_checklists(project: Project, queries: list[Query], context: JobContext) -> list[int]:
    """Return the ID of a one-item checklist for each of `queries`, which a taxonomy run uses in place of a rubric."""
    checklist_ids = []
    for batch in iter_chunks(queries):
        checklist_ids += ensure_checklists(project, [NewRubricVersion(query, [ANY_ERROR_ITEM]) for query in batch])
        context.send_heartbeat()
    return checklist_ids
