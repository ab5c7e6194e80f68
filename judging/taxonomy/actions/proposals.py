"""Proposing failure modes as criteria of the framework."""

from collections.abc import Mapping

from django.db import transaction

from apter.backends.scheduler import run_tasks
from apter.taxonomy import FailureMode
from apter.taxonomy.grouping import find_nearest_text
from apter.text import format_count
from criteria.actions.proposals import create_proposal
from criteria.models import Node
from criteria.selectors.framework import get_draft_tree
from judging.models import EffectiveVerdict
from judging.taxonomy.selectors import require_latest_taxonomy
from workspace.actions.projects import lock_project
from workspace.jobs.context import JobContext
from workspace.jobs.queue import enqueue_job
from workspace.models import Connection, Project, User
from workspace.selectors.connections import get_default_connection

MIN_RECURRING_QUERY_COUNT = 3
MAX_PROPOSAL_CASE_COUNT = 5
MAX_CASE_TEXT_LENGTH = 200


def start_proposing(project: Project, mode_id: str = "", *, actor: User) -> None:
    """Enqueue a job that proposes the mode `mode_id` as a criterion or, if it is empty, every recurring mode."""
    connection = get_default_connection(project, "writer")
    payload = {"connection_id": connection.id if connection else None, "mode_id": mode_id}
    enqueue_job(project, "judging.propose", payload, actor=actor, even_if_running=True)


def propose_criteria(context: JobContext, connection_id: int | None, mode_id: str) -> int:
    """Propose the mode `mode_id`, or every recurring mode if it is empty, and return the number of new proposals.

    A mode is recurring if it is enabled and occurs in `MIN_RECURRING_QUERY_COUNT` queries. No mode is proposed twice.
    The model of `connection_id`, if there is one, chooses each proposal's group in the framework.
    """
    project = context.project
    groups_by_path = {entry.path: entry.node for entry in get_draft_tree(project) if not entry.node.is_criterion}
    connection = project.connections.filter(id=connection_id or 0).first() if groups_by_path else None
    proposal_count = 0
    for mode in require_latest_taxonomy(project).content.modes:
        query_keys = _get_mode_query_keys(project, mode)
        is_recurring = mode.enabled and len(query_keys) >= MIN_RECURRING_QUERY_COUNT
        is_selected = mode.id == mode_id if mode_id else is_recurring
        if not is_selected or project.proposals.filter(mode=mode.id).exists():
            continue
        group = _choose_group(context, connection, mode, groups_by_path) if connection else None
        if _create_proposal(project, mode, sorted(query_keys), group):
            proposal_count += 1
    return proposal_count


def _get_mode_query_keys(project: Project, mode: FailureMode) -> set[str]:
    """Return the keys of the queries that `mode` was mined from, and of the train queries where it was confirmed."""
    confirmations = EffectiveVerdict.objects.filter(
        response__query__project=project,
        response__query__split="train",
        item_version__key=mode.item.id,
        reviewer_verdict=True,
    )
    return mode.query_ids | set(confirmations.values_list("response__query__key", flat=True))


def _choose_group(
    context: JobContext, connection: Connection, mode: FailureMode, groups_by_path: Mapping[str, Node]
) -> Node | None:
    """Ask the model of `connection` which of `groups_by_path` suits `mode`. Return None if it chooses none."""
    model = context.model_clients.open_model(connection)
    task = find_nearest_text(model, mode.description, list(groups_by_path), "groups of criteria is the right home for")
    [path] = run_tasks([task], [model], context.send_heartbeat)
    return groups_by_path.get(path or "")


@transaction.atomic
def _create_proposal(project: Project, mode: FailureMode, query_keys: list[str], group: Node | None) -> bool:
    """Propose `mode` as a penalty in `group`. Return False if a concurrent job has proposed it already."""
    lock_project(project)
    if project.proposals.filter(mode=mode.id).exists():
        return False
    queries = project.queries.filter(key__in=query_keys[:MAX_PROPOSAL_CASE_COUNT]).values_list("key", "text")
    query_count = format_count(len(query_keys), "query")
    create_proposal(
        project,
        "add",
        f"Mode {mode.id} of the error taxonomy was seen in {query_count}. It would be a penalty.",
        actor=None,
        name=mode.description.rstrip("."),
        definition=f"{mode.description} {mode.details}".strip(),
        target=group,
        group=mode.keyword.capitalize(),
        mode=mode.id,
        cases=[{"query": key, "text": text[:MAX_CASE_TEXT_LENGTH]} for key, text in queries],
    )
    return True
