"""Access control for projects. Every page and API route of a project loads it through `get_project_for_user`."""

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase, HttpResponseForbidden
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_http_methods
from django_htmx.middleware import HtmxDetails

from apter.errors import InvalidInputError
from workspace.models import Project, Role, User
from workspace.selectors.permissions import get_user_role, require_not_archived, require_role
from workspace.selectors.projects import get_user_projects

View = Callable[..., HttpResponseBase]


class UserRequest(HttpRequest):
    """The type of a request from a signed-in user."""

    user: User


class MemberRequest(UserRequest):
    """The type of a request that has passed `require_project_role`."""

    project: Project
    role: Role
    htmx: HtmxDetails


class ProjectAccess(NamedTuple):
    project: Project
    role: Role


def get_project_for_user(user: User, slug: str, minimum_role: Role, *, is_write: bool = False) -> ProjectAccess:
    """Return the project `slug` and the role of `user` in it.

    Raises `Http404` for a non-member, who must not learn that the project exists. Raises `PermissionDenied` if the
    role is below `minimum_role`, or if `is_write` is set and the project is archived.
    """
    project = get_object_or_404(get_user_projects(user), slug=slug)
    role = get_user_role(user, project)
    require_role(role, minimum_role)
    if is_write:
        require_not_archived(project)
    return ProjectAccess(project, role)


def require_project_role(
    *, get: Role | None = None, post: Role | None = None, allow_archived: bool = False
) -> Callable[[View], View]:
    """Decorate a project's view with the minimum role for `get` and for `post`. A method with no role is not allowed.

    The URL's `slug` is replaced by `request.project` and `request.role`. A POST to an archived project is rejected
    unless `allow_archived` is set, which leaves the decision to the action. An `InvalidInputError` from the view is
    shown as a message on the referring page.
    """
    roles_by_method = {"GET": get, "HEAD": get, "POST": post}
    minimum_roles = {method: role for method, role in roles_by_method.items() if role}

    def wrap_view(view: View) -> View:
        @wraps(view)
        def run_view(request: MemberRequest, slug: str, **url_arguments: object) -> HttpResponseBase:
            is_post = request.method == "POST"
            minimum_role = minimum_roles[request.method or ""]
            access = get_project_for_user(request.user, slug, minimum_role, is_write=is_post and not allow_archived)
            request.project = access.project
            request.role = access.role
            try:
                return view(request, **url_arguments)
            except InvalidInputError as error:
                messages.error(request, str(error))
                return redirect_to_referrer(request) if is_post else redirect("overview", slug)

        return _require_login(require_http_methods(list(minimum_roles))(run_view))

    return wrap_view


def redirect_to_referrer(request: MemberRequest) -> HttpResponseBase:
    """Redirect to the referring page if it is on this site, or else to the project's overview."""
    referrer = request.headers.get("Referer", "")
    if url_has_allowed_host_and_scheme(referrer, request.get_host()):
        return redirect(referrer)
    return redirect("overview", request.project.slug)


def get_project_context(request: HttpRequest) -> dict[str, object]:
    """Give every template the current `project`, or None, and the user's permissions in it as `can`."""
    role = getattr(request, "role", 0)
    permissions = {"review": role >= Role.ANNOTATOR, "edit": role >= Role.EXPERT, "administer": role >= Role.ADMIN}
    return {"project": getattr(request, "project", None), "can": permissions}


def _require_login(view: View) -> View:
    """Wrap `view` so that an anonymous user is redirected to the sign-in page.

    An htmx request gets 403 instead, because the sign-in page would replace the form that the user is filling in.
    """

    @wraps(view)
    def run_view(request: MemberRequest, **url_arguments: object) -> HttpResponseBase:
        if request.user.is_authenticated:
            return view(request, **url_arguments)
        if request.htmx:
            return HttpResponseForbidden()
        return redirect_to_login(request.get_full_path())

    return run_view
