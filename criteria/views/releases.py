"""Pages that publish, compare and show releases."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apter.frameworks.criterion import Criterion
from apter.frameworks.diff import diff_criteria
from criteria.actions.releases import publish_release
from criteria.forms import PublishForm
from criteria.selectors.framework import compute_criteria_digest, get_draft_criteria, get_latest_release
from workspace.models import Project, Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.pagination import paginate
from workspace.web.requests import get_post_data, parse_id


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def publish_draft(request: MemberRequest) -> HttpResponse:
    """Show what has changed since the latest release, and publish the draft on POST."""
    project = request.project
    criteria = get_draft_criteria(project)
    draft_digest = compute_criteria_digest(criteria)
    form = PublishForm(get_post_data(request), initial={"seen": draft_digest})
    if form.is_valid():
        note = form.cleaned_data["note"]
        expected_digest = form.cleaned_data["seen"]
        with add_errors_to_form(form):
            release = publish_release(project, note, actor=request.user, expected_digest=expected_digest)
            messages.success(request, f"Release {release.number} is published. New rubrics are generated from it.")
            next_page = "refresh-items" if "rewrite" in request.POST else "framework"
            return redirect(next_page, project.slug)
        # The page now shows the current draft, so the next submission confirms that one.
        form.data = request.POST.dict() | {"seen": draft_digest}

    latest_release = get_latest_release(project)
    released_criteria = latest_release.criteria.values() if latest_release else []
    context = {
        "form": form,
        "latest_release": latest_release,
        "next_number": latest_release.number + 1 if latest_release else 1,
        "page": paginate(request, diff_criteria(released_criteria, criteria)),
    }
    return render(request, "criteria/publish.html", context)


@require_project_role(get=Role.VIEWER)
def list_releases(request: MemberRequest) -> HttpResponse:
    """List the releases, and compare `?old=` (by default the latest) with `?new=` (by default the draft)."""
    project = request.project
    releases = list(project.releases.defer("snapshot").select_related("published_by"))
    latest_number = releases[0].number if releases else 0
    old_number = parse_id(request.GET, "old") if "old" in request.GET else latest_number
    new_number = parse_id(request.GET, "new")
    differences = diff_criteria(_get_criteria_or_404(project, old_number), _get_criteria_or_404(project, new_number))
    context = {
        "releases": releases,
        "old_number": old_number,
        "new_number": new_number,
        "page": paginate(request, differences),
    }
    return render(request, "criteria/releases.html", context)


@require_project_role(get=Role.VIEWER)
def show_release(request: MemberRequest, number: int) -> HttpResponse:
    release = get_object_or_404(request.project.releases, number=number)
    return render(request, "criteria/release.html", {"release": release})


def _get_criteria_or_404(project: Project, release_number: int | None) -> list[Criterion]:
    """Return the criteria of a release. None selects the draft, and 0 the empty framework before release 1."""
    if release_number is None:
        return get_draft_criteria(project)
    if release_number == 0:
        return []
    release = get_object_or_404(project.releases, number=release_number)
    return list(release.criteria.values())
