"""Pages for a project's API tokens."""

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from workspace.actions import tokens as token_actions
from workspace.forms.projects import TokenForm
from workspace.models import Role
from workspace.selectors.tokens import get_visible_tokens
from workspace.web.access import MemberRequest, require_project_role
from workspace.web.requests import get_post_data


@require_project_role(get=Role.VIEWER, post=Role.VIEWER)
def list_tokens(request: MemberRequest) -> HttpResponse:
    """Show the tokens that the user can see. A POST issues one, whose secret is shown once."""
    form = TokenForm(request.role, get_post_data(request))
    secret = None
    if form.is_valid():
        secret = token_actions.issue_token(request.project, actor=request.user, **form.cleaned_data)
    context = {
        "form": form,
        "secret": secret,
        "tokens": get_visible_tokens(request.user, request.project),
        "site_url": settings.SITE_URL,
    }
    return render(request, "workspace/tokens.html", context)


@require_project_role(post=Role.VIEWER, allow_archived=True)
def revoke_token(request: MemberRequest, id: int) -> HttpResponse:
    token = get_object_or_404(get_visible_tokens(request.user, request.project), id=id)
    token_actions.revoke_token(token, actor=request.user)
    return redirect("tokens", request.project.slug)
