"""Pages that list, create and decide proposals."""

from django.contrib import messages
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render

from apter.text import replace_nul_characters
from criteria.actions import proposals
from criteria.forms import ProposalForm
from criteria.models import Level, Proposal
from criteria.selectors.framework import get_draft_tree
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.pagination import paginate
from workspace.web.requests import get_post_data, parse_id

_MAX_CASE_FIELD_LENGTH = 200


@require_project_role(get=Role.VIEWER)
def list_proposals(request: MemberRequest) -> HttpResponse:
    show_decided = "decided" in request.GET
    all_proposals = request.project.proposals.select_related("criterion", "target", "author", "decided_by")
    if show_decided:
        listed_proposals = all_proposals.exclude(state=Proposal.State.OPEN)
    else:
        listed_proposals = all_proposals.filter(state=Proposal.State.OPEN)
    context = {"page": paginate(request, listed_proposals.order_by("-id")), "show_decided": show_decided}
    return render(request, "criteria/proposals.html", context)


@require_project_role(get=Role.ANNOTATOR, post=Role.ANNOTATOR)
def create_proposal(request: MemberRequest) -> HttpResponse:
    """Create a proposal of the kind `?kind=` for the node `?criterion=`."""
    project = request.project
    kind = request.GET.get("kind", Proposal.Kind.ADD)
    if kind not in Proposal.Kind.values:
        raise Http404
    node = None
    if kind != Proposal.Kind.ADD:
        node = get_object_or_404(project.nodes, level=Level.CRITERION, id=parse_id(request.GET, "criterion"))
    cases = _parse_cases(request.GET)
    proposal = Proposal(kind=kind, criterion=node, cases=cases)
    form = ProposalForm(get_draft_tree(project), proposal, get_post_data(request))
    if form.is_valid():
        proposals.submit_proposal(project, kind, criterion=node, actor=request.user, cases=cases, **form.cleaned_data)
        messages.success(request, "Your proposal is in the experts' inbox.")
        return redirect("proposals", project.slug)
    return render(request, "criteria/proposal.html", {"proposal": proposal, "form": form})


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def review_proposal(request: MemberRequest, id: int) -> HttpResponse:
    """Reject a proposal, or accept it with the expert's edits."""
    proposal = get_object_or_404(request.project.proposals, id=id)
    if "reject" in request.POST:
        proposals.reject_proposal(proposal, actor=request.user)
        return redirect("proposals", request.project.slug)
    form = ProposalForm(get_draft_tree(request.project), proposal, get_post_data(request))
    if form.is_valid():
        with add_errors_to_form(form):
            proposals.accept_proposal(proposal, actor=request.user, **form.cleaned_data)
            messages.success(request, "Accepted. The change is in the draft.")
            return redirect("proposals", request.project.slug)
        # The page now shows the current criterion, so the next submission refers to its revision.
        proposal.refresh_from_db()
        current_revision = proposal.criterion.revision if proposal.criterion else 0
        form.data = request.POST.dict() | {"revision": current_revision}
    return render(request, "criteria/proposal.html", {"proposal": proposal, "form": form})


def _parse_cases(params: QueryDict) -> list[dict[str, str]]:
    """Return the query that prompted the proposal, from `?query=` and `?text=`, as a value for `Proposal.cases`."""
    if "query" not in params:
        return []
    case = {key: replace_nul_characters(params.get(key, ""))[:_MAX_CASE_FIELD_LENGTH] for key in ("query", "text")}
    return [case]
