"""Pages that show, download, import and change whole versions of the error taxonomy."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header

from apter.errors import InvalidInputError
from apter.taxonomy import read_taxonomy
from judging.models import Taxonomy
from judging.selectors.visibility import get_hidden_response_ids
from judging.taxonomy.actions.classification import prune_and_retest
from judging.taxonomy.actions.versions import approve_version, import_taxonomy, restore_version
from judging.taxonomy.forms import TaxonomyFileForm
from judging.taxonomy.selectors import compute_taxonomy_metrics, get_unscored_classifications
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.pagination import paginate
from workspace.web.requests import parse_id

MAX_LISTED_VERSION_COUNT = 30


@require_project_role(get=Role.VIEWER)
def show_taxonomy(request: MemberRequest) -> HttpResponse:
    """Show the version whose number is the `version` parameter, or else the latest."""
    versions = request.project.taxonomies
    version = versions.filter(number=parse_id(request.GET, "version") or 0).first() or versions.first()
    context: dict[str, object] = {"taxonomy": version, "form": TaxonomyFileForm()}
    if version:
        context |= _build_version_context(request, version)
    return render(request, "judging/taxonomy/version.html", context)


@require_project_role(get=Role.VIEWER, post=Role.EXPERT)
def download_or_update_version(request: MemberRequest, number: int) -> HttpResponse:
    """Send version `number` as a file on GET. On POST, approve, prune or restore it, by the button's name."""
    project = request.project
    version = get_object_or_404(project.taxonomies, number=number)
    if request.method != "POST":
        disposition = content_disposition_header(as_attachment=True, filename=f"{project.slug}-taxonomy-{number}.json")
        return HttpResponse(version.content.to_json(), "application/json", headers={"Content-Disposition": disposition})
    if "approve" in request.POST:
        approve_version(version, actor=request.user)
        messages.success(request, "Approved. It can now be a run's reward.")
    elif "prune" in request.POST:
        pruned_version = prune_and_retest(version, actor=request.user)
        messages.success(request, f"{pruned_version.note}.")
    elif "restore" in request.POST:
        restore_version(version, actor=request.user)
    return redirect("taxonomy", project.slug)


@require_project_role(post=Role.EXPERT)
def upload_taxonomy(request: MemberRequest) -> HttpResponse:
    form = TaxonomyFileForm(request.POST, request.FILES)
    if not form.is_valid():
        raise InvalidInputError(f"The file: {form.errors['file'][0]}")
    file = form.cleaned_data["file"]
    import_taxonomy(request.project, read_taxonomy(file), file.name, actor=request.user)
    return redirect("taxonomy", request.project.slug)


def _build_version_context(request: MemberRequest, version: Taxonomy) -> dict[str, object]:
    """Build the template variables for `version`: its metrics, one page of its modes, and the version history."""
    project = request.project
    history = list(project.taxonomies.defer("content_json").select_related("author")[:MAX_LISTED_VERSION_COUNT])
    hidden_response_ids = get_hidden_response_ids(request.user, project)
    metrics = compute_taxonomy_metrics(version, hidden_response_ids)
    unscored_verdicts = get_unscored_classifications(metrics.judge, hidden_response_ids)
    page = paginate(request, sorted(version.content.modes, key=lambda mode: (not mode.enabled, mode.keyword)))
    return {
        "history": history,
        "is_latest": version == history[0],
        "reports": project.mode_reports.filter(is_open=True),
        "page": page,
        "modes_with_rates": [(mode, metrics.compute_mode_rates(mode)) for mode in page],
        "judge": metrics.judge,
        "is_classified": metrics.judge is not None and metrics.judge.taxonomy == version,
        "accuracy": metrics.accuracy,
        "unscored_count": unscored_verdicts.count(),
        "first_unscored_verdict": unscored_verdicts.first(),
    }
