"""Authentication of our own trainer, whose only credential is a token for one attempt of one run."""

from django.contrib.auth.models import AnonymousUser
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.views import APIView

from training.models import Run
from workspace.models import Job
from workspace.models.secrets import hash_token
from workspace.rest.authentication import get_bearer_token


class RunTokenAuthentication(BaseAuthentication):
    """Sets `request.auth` to the run whose ID is in the path, if it is running and the bearer token is its own."""

    def authenticate(self, request: Request) -> tuple[AnonymousUser, Run]:
        token_hash = hash_token(get_bearer_token(request))
        run_id = request.parser_context["kwargs"]["id"]
        run = Run.objects.filter(id=run_id, job__state=Job.State.RUNNING, token_hash=token_hash).first()
        if run is None:
            raise AuthenticationFailed
        return AnonymousUser(), run

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HasRunToken(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        return isinstance(request.auth, Run)


class RunTokenScheme(OpenApiAuthenticationExtension):
    target_class = RunTokenAuthentication
    name = "RunToken"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
