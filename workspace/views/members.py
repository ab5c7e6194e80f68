"""Pages for a project's members and invitations."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from workspace.actions import members as member_actions
from workspace.forms.projects import RoleForm
from workspace.models import Role
from workspace.presenters.links import build_invitation_url
from workspace.selectors.members import get_memberships, get_open_invitations
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.requests import get_post_data


@require_project_role(get=Role.ADMIN, post=Role.ADMIN)
def list_members(request: MemberRequest) -> HttpResponse:
    """Show the members and the open invitations. A POST creates an invitation, whose link is shown once."""
    form = RoleForm(get_post_data(request))
    invitation_url = None
    if form.is_valid():
        token = member_actions.invite_member(request.project, form.cleaned_data["role"], actor=request.user)
        invitation_url = build_invitation_url(token)
    context = {
        "form": form,
        "invitation_url": invitation_url,
        "memberships": get_memberships(request.project),
        "invitations": get_open_invitations(request.project),
        "role_choices": Role.choices,
    }
    return render(request, "workspace/members.html", context)


@require_project_role(post=Role.ADMIN, allow_archived=True)
def change_member(request: MemberRequest, id: int) -> HttpResponse:
    """Remove the member whose membership is `id` if `remove` is posted, or else change their role."""
    membership = get_object_or_404(request.project.memberships, id=id)
    username = membership.user.username
    form = RoleForm(request.POST)
    if "remove" in request.POST:
        member_actions.remove_member(membership, actor=request.user)
        messages.success(request, f"{username} is no longer a member. Their reviews are kept.")
    elif form.is_valid():
        member_actions.change_member_role(membership, form.cleaned_data["role"], actor=request.user)
        messages.success(request, f"{username} now has the {membership.get_role_display().lower()} role.")
    if membership.user == request.user:
        # The user may no longer have the role that the members page needs.
        return redirect("home")
    return redirect("members", request.project.slug)


@require_project_role(post=Role.ADMIN, allow_archived=True)
def withdraw_invitation(request: MemberRequest, id: int) -> HttpResponse:
    invitation = get_object_or_404(request.project.invitations, id=id)
    member_actions.withdraw_invitation(request.project, invitation, actor=request.user)
    return redirect("members", request.project.slug)
