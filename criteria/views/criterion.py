"""Pages that show, merge, split and restore a criterion."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apter.errors import InvalidInputError
from criteria.actions import draft
from criteria.forms import MergeForm, SplitFormSet
from criteria.models import Level, Node, Proposal
from criteria.selectors.framework import get_draft_tree
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.requests import get_post_data


@require_project_role(get=Role.VIEWER)
def show_criterion(request: MemberRequest, id: int) -> HttpResponse:
    node = _get_criterion_or_404(request, id)
    changes = list(node.changes.select_related("author").order_by("-id"))
    context = {
        "node": node,
        # The latest change has the path of a retired criterion too, which is no longer in the tree.
        "path": changes[0].difference.criterion.path,
        "changes": changes,
        "open_proposal_count": node.proposals.filter(state=Proposal.State.OPEN).count(),
    }
    return render(request, "criteria/criterion.html", context)


@require_project_role(get=Role.VIEWER)
def list_retired_criteria(request: MemberRequest) -> HttpResponse:
    retired_nodes = request.project.nodes.filter(level=Level.CRITERION, retired=True)
    context = {"nodes": retired_nodes.prefetch_related("successors").order_by("code")}
    return render(request, "criteria/retired.html", context)


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def merge_criterion(request: MemberRequest, id: int) -> HttpResponse:
    node = _get_criterion_or_404(request, id)
    form = MergeForm(get_draft_tree(request.project), node, get_post_data(request))
    if form.is_valid():
        target = form.cleaned_data["into"]
        with add_errors_to_form(form):
            draft.merge_criterion(node, target, actor=request.user)
            messages.success(request, f"{node.code} is merged into this criterion. Check that its scope covers both.")
            return redirect("criterion", request.project.slug, target.id)
    return render(request, "criteria/merge.html", {"node": node, "form": form})


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def split_criterion(request: MemberRequest, id: int) -> HttpResponse:
    node = _get_criterion_or_404(request, id)
    formset = SplitFormSet(get_post_data(request))
    error_message = ""
    if formset.is_valid():
        parts = [form.cleaned_data for form in formset if form.cleaned_data]
        try:
            draft.split_criterion(node, parts, actor=request.user)
        except InvalidInputError as error:
            error_message = str(error)
        else:
            return redirect("criterion", request.project.slug, node.id)
    return render(request, "criteria/split.html", {"node": node, "formset": formset, "error_message": error_message})


@require_project_role(post=Role.EXPERT)
def restore_criterion(request: MemberRequest, id: int) -> HttpResponse:
    draft.restore_criterion(_get_criterion_or_404(request, id), actor=request.user)
    return redirect("criterion", request.project.slug, id)


def _get_criterion_or_404(request: MemberRequest, node_id: int) -> Node:
    return get_object_or_404(request.project.nodes, id=node_id, level=Level.CRITERION)
