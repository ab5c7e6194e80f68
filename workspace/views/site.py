"""The health check, and the site admin's pages."""

from django.contrib.auth.decorators import login_required
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from apter.errors import InvalidInputError
from workspace.actions.accounts import change_account, issue_password_reset
from workspace.models import User
from workspace.presenters.links import build_password_reset_url
from workspace.selectors.audit import get_audit_entries
from workspace.selectors.health import get_site_health
from workspace.selectors.permissions import require_site_admin
from workspace.web.access import UserRequest
from workspace.web.pagination import paginate
from workspace.web.requests import parse_id


@require_safe
def check_health(request: HttpRequest) -> HttpResponse:
    """Respond with 200 if the database is available. For load balancers, so it needs no login."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse({"status": "ok"})


@login_required
@require_safe
def show_site_health(request: UserRequest) -> HttpResponse:
    require_site_admin(request.user)
    return render(request, "workspace/health.html", {"health": get_site_health()})


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def list_users(request: UserRequest) -> HttpResponse:
    """Show all accounts. A POST applies `change` to the account `user`, or else creates its password reset link."""
    require_site_admin(request.user)
    selected_user = None
    password_reset_url = None
    error_message = None
    if request.method == "POST":
        selected_user = get_object_or_404(User, id=parse_id(request.POST, "user"))
        try:
            if "change" in request.POST:
                change_account(selected_user, request.POST["change"], actor=request.user)
                return redirect("users")
            token = issue_password_reset(selected_user, actor=request.user)
            password_reset_url = build_password_reset_url(selected_user, token)
        except InvalidInputError as error:
            error_message = str(error)
    context = {
        "accounts": User.objects.order_by("username"),
        "selected_user": selected_user,
        "password_reset_url": password_reset_url,
        "error_message": error_message,
        "page": paginate(request, get_audit_entries(project=None)),
    }
    return render(request, "workspace/users.html", context)
