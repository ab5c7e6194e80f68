"""The framework page, and the htmx fragments that edit its tree."""

from typing import cast, get_args

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django_htmx.http import retarget

from apter.errors import InvalidInputError
from criteria.actions import draft
from criteria.forms import NodeForm
from criteria.models import Level, Node, Proposal
from criteria.presenters import build_draft_overview
from criteria.selectors.framework import get_draft_tree
from workspace.models import Role
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.forms import add_errors_to_form
from workspace.web.requests import get_post_data, parse_id


@require_project_role(get=Role.VIEWER)
def show_framework(request: MemberRequest) -> HttpResponse:
    context = {
        "open_proposal_count": request.project.proposals.filter(state=Proposal.State.OPEN).count(),
        "draft": build_draft_overview(request.project),
        "search_text": request.GET.get("q", ""),
        "selected_node": None,
        "error_message": "",
    }
    return render(request, "criteria/framework.html", context)


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def add_node(request: MemberRequest, level: int) -> HttpResponse:
    """Render the form for a new node of `level`, or the updated tree once it is saved."""
    if level not in Level.values:
        raise Http404
    unsaved_node = Node(level=level, parent_id=parse_id(request.GET, "under"))
    form = NodeForm(get_draft_tree(request.project), unsaved_node, get_post_data(request))
    if form.is_valid():
        parent = form.cleaned_data.get("parent")
        with add_errors_to_form(form):
            node = draft.add_node(request.project, level, parent, actor=request.user, **form.content)
            return _render_tree(request, node)
    context = {"form": form, "node": None, "level_name": Level(level).label.lower(), "has_conflict": False}
    return render(request, "criteria/partials/node_editor.html", context)


@require_project_role(get=Role.EXPERT, post=Role.EXPERT)
def edit_node(request: MemberRequest, id: int) -> HttpResponse:
    """Render the form for a node, or the updated tree once it is saved.

    After a concurrent edit, the form shows the other version and takes its revision, so that saving again succeeds.
    """
    node = get_object_or_404(request.project.nodes, id=id)
    form = NodeForm(get_draft_tree(request.project), node, get_post_data(request))
    has_conflict = False
    if form.is_valid():
        expected_revision = form.cleaned_data["revision"]
        parent = form.cleaned_data.get("parent")
        with add_errors_to_form(form):
            edited_node = draft.edit_node(node, expected_revision, parent, actor=request.user, **form.content)
            return _render_tree(request, edited_node)
        node.refresh_from_db()
        has_conflict = node.revision != expected_revision
        if has_conflict:
            form.data = request.POST.dict() | {"revision": node.revision}
    context = {"form": form, "node": node, "has_conflict": has_conflict}
    return render(request, "criteria/partials/node_editor.html", context)


@require_project_role(post=Role.EXPERT)
def move_node(request: MemberRequest, id: int) -> HttpResponse:
    node = get_object_or_404(request.project.nodes, id=id)
    position = request.POST.get("where")
    target_id = parse_id(request.POST, "target") or 0
    target = request.project.nodes.filter(id=target_id).first()
    if not target or position not in get_args(draft.MovePosition):
        return _render_tree(request, node, f"Choose where to move “{node.name}”.")
    try:
        draft.move_node(node, cast(draft.MovePosition, position), target, actor=request.user)
    except InvalidInputError as error:
        return _render_tree(request, node, str(error))
    return _render_tree(request, node)


@require_project_role(post=Role.EXPERT)
def retire_node(request: MemberRequest, id: int) -> HttpResponse:
    node = get_object_or_404(request.project.nodes, id=id)
    if not node.retired:
        draft.retire_node(node, actor=request.user)
    return _render_tree(request, node.parent)


def _render_tree(request: MemberRequest, selected_node: Node | None, error_message: str = "") -> HttpResponse:
    """Render the tree as a fragment that replaces `#draft`, whichever element sent `request`."""
    context = {
        "draft": build_draft_overview(request.project),
        "selected_node": selected_node,
        "error_message": error_message,
    }
    return retarget(render(request, "criteria/partials/tree.html", context), "#draft")
