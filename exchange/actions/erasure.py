"""Permanently removes a query with every copy of its text, or a whole project."""

import json
import shutil
from functools import partial

from django.db import connection, transaction
from django.db.models import Q, TextField, Value
from django.db.models.functions import Cast, Replace

from apter.errors import InvalidInputError
from apter.judge.guidance import Guidance
from apter.prompts import collapse_whitespace, format_transcript, quote_text
from apter.text import compute_digest
from apter.training.status import delete_trainer_status
from exchange.actions.uploads import delete_upload
from exchange.archives.tables import get_project_lookups
from judging.models import JudgeCallLog
from rubrics.models import Query, Stage
from rubrics.selectors.holds import MAX_FEEDBACK_LENGTH
from training.actions.snapshots import delete_snapshots_from
from training.actions.trainer_process import LOG_FILE_NAME
from training.models import RolloutBatch
from workspace.actions.audit import record_audit_entry
from workspace.actions.projects import lock_project, require_no_active_jobs
from workspace.db.sqlite import truncate_wal
from workspace.models import AggregateCacheEntry, Project, User

ERASED_PLACEHOLDER = "[erased]"
QUOTED_PREFIX_LENGTH = 60
"""The number of characters at the start of a query that identify it in job messages and trainer logs."""
MIN_IDENTIFYING_LENGTH = 12
"""A shorter text reveals nothing about its query, and occurs in other texts by chance."""

# The text that precedes a query, a few-shot example and a reviewer's note in the templates of apter/prompts.
QUERY_PREFIXES = ("Query:\n", "Problem:\n")
EXAMPLE_PREFIX = "a response that said "
NOTE_PREFIX = "Their note: "


@transaction.atomic
def erase_query(query: Query, *, actor: User) -> list[str]:
    """Delete `query` with its rubrics, responses and reviews, and remove every copy of their text.

    Return the IDs of the taxonomy's modes that were mined from it, whose descriptions an admin has to check.
    """
    project = query.project
    lock_project(project)
    require_no_active_jobs(project)
    guidance_passages = _remove_judge_guidance(project, query)
    _delete_call_logs(project, query, guidance_passages)
    _remove_from_proposals(project, query)
    _remove_reviewer_feedback(project, query)
    mined_mode_ids = _remove_from_taxonomies(project, query)
    _remove_from_jobs_and_logs(project, query)
    for entry in project.audit_entries.filter(details__query=query.key):
        entry.details["query"] = ERASED_PLACEHOLDER
        entry.save()
    for upload in project.uploads.all():
        delete_upload(upload)
    AggregateCacheEntry.objects.filter(project=project).delete()
    query.delete()
    record_audit_entry(project, "query.erased", actor=actor)
    transaction.on_commit(truncate_wal)
    return mined_mode_ids


@transaction.atomic
def delete_project(project: Project, confirmation: str, *, actor: User) -> None:
    """Delete `project` with its rows and files. `confirmation` must be its name."""
    if confirmation.strip() != project.name:
        raise InvalidInputError("Nothing was deleted: that is not the project's name.")
    lock_project(project)
    require_no_active_jobs(project)
    for run in project.runs.all():
        delete_snapshots_from(run, 0)
        transaction.on_commit(partial(shutil.rmtree, run.checkpoint_directory, ignore_errors=True))
    for upload in project.uploads.all():
        delete_upload(upload)
    # Django's cascade would load every row, so each table is deleted in SQL, before the tables that its lookup joins.
    lookups = get_project_lookups(include_excluded=True)
    for model in sorted(lookups, key=lambda model: lookups[model].count("__"), reverse=True):
        model._base_manager.filter(**{lookups[model]: project.id})._raw_delete(connection.alias)
    record_audit_entry(None, "project.deleted", actor=actor, name=project.name)
    transaction.on_commit(truncate_wal)


def _remove_judge_guidance(project: Project, query: Query) -> list[str]:
    """Remove the few-shot examples and notes that come from `query`, and return them as prompts have quoted them."""
    source = compute_digest(query.prompt)
    passages = []
    for judge in project.judges.exclude(guidance={}):
        for criterion, guidance_json in judge.guidance.items():
            guidance = Guidance.model_validate(guidance_json)
            for example in guidance.precedents:
                if example.source == source:
                    passages.append(EXAMPLE_PREFIX + quote_text(example.passage))
            for note in guidance.notes:
                if note.source == source:
                    passages.append(NOTE_PREFIX + quote_text(note.text))
            judge.guidance[criterion] = {
                name: [entry for entry in entries if entry["source"] != source]
                for name, entries in guidance_json.items()
            }
        judge.save(update_fields=["guidance"])
    return passages


def _delete_call_logs(project: Project, query: Query, guidance_passages: list[str]) -> None:
    """Delete the judge calls whose prompts contain `query` or any of `guidance_passages`."""
    transcript = format_transcript(query.prompt)
    condition = Q()
    for prefix in QUERY_PREFIXES:
        condition |= Q(prompt_prefix__contains=prefix + transcript)
    for passage in guidance_passages:
        condition |= Q(prompt_prefix__contains=passage)
        # As text, SQLite's JSON has escapes for non-ASCII characters, and PostgreSQL's does not.
        for ensure_ascii in (True, False):
            escaped_passage = json.dumps(passage, ensure_ascii=ensure_ascii)[1:-1]
            condition |= Q(calls_text__contains=escaped_passage)
    call_logs = JudgeCallLog.objects.alias(calls_text=Cast("calls", TextField()))
    call_logs.filter(condition, project=project).only("id").delete()


def _remove_from_proposals(project: Project, query: Query) -> None:
    """Remove `query` from the cases of framework proposals, and its reviewers' notes from their text."""
    notes = [note for note in query.holds.values_list("note", flat=True) if note]
    for proposal in project.proposals.exclude(cases=[]):
        other_cases = [case for case in proposal.cases if case["query"] != query.key]
        if len(other_cases) == len(proposal.cases):
            continue
        for note in notes:
            proposal.note = proposal.note.replace(note, ERASED_PLACEHOLDER)
        proposal.cases = other_cases
        proposal.save()


def _remove_reviewer_feedback(project: Project, query: Query) -> None:
    """Remove the reviewers' notes on `query` from rubric generations, and from their stored prompts and replies."""
    # A generation stores each note truncated. A very short one is left in prompts, where it would match other text.
    notes = {note[:MAX_FEEDBACK_LENGTH] for note in query.holds.values_list("note", flat=True)}
    note_spellings = set()
    for note in notes:
        if len(note) >= MIN_IDENTIFYING_LENGTH:
            note_spellings.update([note, collapse_whitespace(note), quote_text(note)[1:-1]])

    for generation in project.generations.exclude(reviewer_feedback={}):
        other_feedback = {
            criterion: [note for note in criterion_notes if note not in notes]
            for criterion, criterion_notes in generation.reviewer_feedback.items()
        }
        if other_feedback == generation.reviewer_feedback:
            continue
        project.generations.filter(id=generation.id).update(reviewer_feedback=other_feedback)
        for text in note_spellings:
            Stage.objects.filter(task__generation=generation).update(
                prompt=Replace("prompt", Value(text), Value(ERASED_PLACEHOLDER)),
                reply=Replace("reply", Value(text), Value(ERASED_PLACEHOLDER)),
            )
    project.generations.filter(tasks__query=query).update(note="")


def _remove_from_taxonomies(project: Project, query: Query) -> list[str]:
    """Remove `query` from the sources of every taxonomy version, and return the IDs of the modes that had it."""
    mined_mode_ids = set()
    for version in project.taxonomies.all():
        taxonomy = version.content
        for mode in taxonomy.modes:
            if query.key in mode.query_ids:
                mode.sources = [source for source in mode.sources if source.query != query.key]
                mined_mode_ids.add(mode.id)
        taxonomy.tuned_on = [query_key for query_key in taxonomy.tuned_on if query_key != query.key]
        project.taxonomies.filter(id=version.id).update(content_json=taxonomy.model_dump(exclude_defaults=True))
    return sorted(mined_mode_ids)


def _remove_from_jobs_and_logs(project: Project, query: Query) -> None:
    """Delete the jobs for `query` and all pending rollout batches, and clear the messages and logs that quote it."""
    batch_job_ids = RolloutBatch.objects.filter(run__project=project).values("job")
    project.jobs.filter(Q(payload__query=query.id) | Q(id__in=batch_job_ids)).delete()
    quoted_prefix = query.text[:QUOTED_PREFIX_LENGTH]
    if len(quoted_prefix) >= MIN_IDENTIFYING_LENGTH:
        project.jobs.filter(message__contains=quoted_prefix).update(message=ERASED_PLACEHOLDER)
        project.runs.filter(log__contains=quoted_prefix).update(log="")
    for run in project.runs.all():
        (run.checkpoint_directory / LOG_FILE_NAME).unlink(missing_ok=True)
        delete_trainer_status(run.checkpoint_directory)
