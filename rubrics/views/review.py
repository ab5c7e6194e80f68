"""Pages that show, edit, approve and reject one query's rubric.

Their forms post the ID of the rubric that the page showed as `seen`, so that the actions can detect a newer version.
"""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apter.errors import InvalidInputError
from criteria.selectors.framework import get_criterion_names
from rubrics.actions import editing
from rubrics.actions.approval import set_rubric_status
from rubrics.actions.generation import reject_and_regenerate
from rubrics.forms.review import NoteForm, RubricFormSet
from rubrics.models import GenerationTask, Query, Rubric
from rubrics.presenters.item_diff import compare_rubrics
from rubrics.selectors.items import get_outdated_criteria
from rubrics.selectors.queries import QUERY_STATE_LABELS, get_next_draft_query_id, get_queries_with_state
from rubrics.selectors.spot_checks import find_open_spot_check, get_next_unreviewed_entry, get_spot_check_status
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.requests import get_post_data, parse_id


@require_project_role(get=Role.VIEWER)
def show_rubric(request: MemberRequest, id: int) -> HttpResponse:
    """Show the rubric version `?version=`, or else the latest, compared with the version before it."""
    project = request.project
    query = _get_query_or_404(request, id)
    numbered_versions = query.versions.exclude(number=None).order_by("-number")
    versions = list(numbered_versions.select_related("author", "decided_by", "generation_task"))
    rubric = _select_version(versions, parse_id(request.GET, "version"))
    previous_rubric = next((version for version in versions if rubric and version.id < rubric.id), None)
    is_current_version = rubric is not None and rubric.id == query.rubric_id
    spot_check = find_open_spot_check(query)
    can_regenerate = project.connections.exists() and project.releases.exists()
    context = {
        "query": query,
        "state_label": QUERY_STATE_LABELS[query.state],
        "versions": versions,
        "rubric": rubric,
        "previous_rubric": previous_rubric,
        "is_current_version": is_current_version,
        "item_pairs": compare_rubrics(previous_rubric, rubric) if rubric else [],
        "names": get_criterion_names(project),
        "holds": query.holds.filter(released=False).select_related("item_version"),
        "replacement_task": _find_replacement_task(query),
        "spot_check_status": get_spot_check_status(spot_check) if spot_check else None,
        "outdated_criteria": get_outdated_criteria(rubric) if rubric and is_current_version else [],
        "note_form": NoteForm() if can_regenerate else None,
    }
    return render(request, "rubrics/rubric.html", context)


@require_project_role(get=Role.VIEWER)
def skip_rubric(request: MemberRequest, id: int) -> HttpResponse:
    return _redirect_to_next_rubric(request, _get_query_or_404(request, id))


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def edit_rubric(request: MemberRequest, id: int) -> HttpResponse:
    """Edit the current rubric, or restore an earlier version by starting from the rubric whose ID is `base`."""
    query = _get_query_or_404(request, id)
    expected_rubric_id = parse_id(request.POST, "seen") if request.method == "POST" else query.rubric_id
    base_rubric_id = parse_id(request.POST or request.GET, "base") or expected_rubric_id
    base_rubric = query.versions.exclude(number=None).filter(id=base_rubric_id).first()
    formset = RubricFormSet(query, base_rubric, get_post_data(request))
    error_message = ""
    if formset.is_valid():
        try:
            editing.edit_rubric(query, expected_rubric_id, formset.build_items(), actor=request.user)
        except InvalidInputError as error:
            error_message = str(error)
        else:
            messages.success(request, "Saved and approved.")
            was_draft = query.state == "draft"
            if was_draft:
                return _redirect_to_next_rubric(request, query)
            return redirect("query", request.project.slug, id)
    context = {
        "query": query,
        "base_rubric": base_rubric,
        "formset": formset,
        "error_message": error_message,
        "has_conflict": expected_rubric_id != query.rubric_id,
        "names": get_criterion_names(request.project),
        "holds": query.holds.filter(released=False),
    }
    return render(request, "rubrics/edit.html", context)


@require_project_role(post=Role.EXPERT)
def review_rubric(request: MemberRequest, id: int) -> HttpResponse:
    """Approve or reject the rubric, or reject and regenerate it if the form has a note."""
    query = _get_query_or_404(request, id)
    expected_rubric_id = parse_id(request.POST, "seen")
    if "note" in request.POST:
        form = NoteForm(request.POST)
        if not form.is_valid():
            raise InvalidInputError(f"The note: {form.errors['note'][0]}")
        reject_and_regenerate(query, expected_rubric_id, form.cleaned_data["note"], actor=request.user)
        outcome = "A model is regenerating it with your note, and it will come back as a draft."
    else:
        status = Rubric.Status.APPROVED if "approve" in request.POST else Rubric.Status.REJECTED
        set_rubric_status(query, expected_rubric_id, status, actor=request.user)
        outcome = f"{status.label}."
    messages.success(request, f"“{query.text[:60]}”: {outcome}")
    return _redirect_to_next_rubric(request, query)


def _get_query_or_404(request: MemberRequest, query_id: int) -> Any:
    """Return a Query of the request's project, annotated with `state`."""
    return get_object_or_404(get_queries_with_state(request.project), id=query_id)


def _select_version(versions: list[Rubric], number: int | None) -> Rubric | None:
    """Return the one of `versions` that has `number`, or else the first, or None if there are none."""
    for version in versions:
        if version.number == number:
            return version
    return versions[0] if versions else None


def _find_replacement_task(query: Query) -> GenerationTask | None:
    """Return the latest generation task of `query` if it has not replaced the rubric: it is pending or has failed."""
    latest_task = query.generation_tasks.select_related("generation__job").order_by("id").last()
    if latest_task and latest_task.replaces_id == query.rubric_id:
        return latest_task
    return None


def _redirect_to_next_rubric(request: MemberRequest, query: Query) -> HttpResponse:
    """Redirect to the next rubric of the spot check sample that contains `query`, or else to the next draft."""
    slug = request.project.slug
    spot_check = find_open_spot_check(query)
    if spot_check:
        next_entry = get_next_unreviewed_entry(spot_check, query)
        if next_entry:
            return redirect("query", slug, next_entry.rubric.query_id)
        return redirect("spot-check", slug, spot_check.id)
    next_query_id = get_next_draft_query_id(request.project, query)
    if next_query_id:
        return redirect("query", slug, next_query_id)
    return redirect("rubrics", slug)
