"""A project's members, invitations and API tokens."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from workspace.actions.members import change_member_role, invite_member, remove_member, withdraw_invitation
from workspace.actions.tokens import issue_token, revoke_token
from workspace.api.filters import MemberFilterSet
from workspace.api.serializers import (
    InvitationSerializer,
    MemberSerializer,
    NewTokenSerializer,
    RoleSerializer,
    TokenSerializer,
)
from workspace.models import Invitation, Membership, Role, Token
from workspace.presenters.links import build_invitation_url
from workspace.rest.errors import find_object
from workspace.rest.serializers import SecretSerializer
from workspace.rest.views import ProjectViewSet
from workspace.selectors.members import get_memberships, get_open_invitations
from workspace.selectors.tokens import get_visible_tokens


@extend_schema(tags=["Projects"])
class MemberViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = MemberSerializer
    filterset_class = MemberFilterSet
    required_roles = {"list": Role.EXPERT, "partial_update": Role.ADMIN, "destroy": Role.ADMIN}
    actions_allowed_when_archived = {"destroy"}

    def get_queryset(self) -> QuerySet[Membership]:
        return get_memberships(self.project)

    @extend_schema(request=RoleSerializer)
    def partial_update(self, request: Request, id: int) -> Response:
        membership = find_object(self.get_queryset(), id=id)
        body = self.validate_body(RoleSerializer)
        change_member_role(membership, body["role"], actor=self.actor)
        return Response(MemberSerializer(membership).data)

    def destroy(self, request: Request, id: int) -> Response:
        """Remove a member. Their reviews stay."""
        remove_member(find_object(self.get_queryset(), id=id), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(tags=["Projects"])
class InvitationViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = InvitationSerializer
    required_roles = {"list": Role.ADMIN, "create": Role.ADMIN, "destroy": Role.ADMIN}
    actions_allowed_when_archived = {"destroy"}

    def get_queryset(self) -> QuerySet[Invitation]:
        return get_open_invitations(self.project)

    @extend_schema(request=RoleSerializer, responses=SecretSerializer)
    def create(self, request: Request) -> Response:
        """Invite a new member. The secret is the link to send."""
        body = self.validate_body(RoleSerializer)
        token = invite_member(self.project, body["role"], actor=self.actor)
        return Response({"secret": build_invitation_url(token)})

    def destroy(self, request: Request, id: int) -> Response:
        invitation = find_object(self.project.invitations.all(), id=id)
        withdraw_invitation(self.project, invitation, actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(tags=["Projects"])
class TokenViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = TokenSerializer
    required_roles = {"list": Role.VIEWER, "create": Role.VIEWER, "destroy": Role.VIEWER}
    actions_allowed_when_archived = {"destroy"}

    def get_queryset(self) -> QuerySet[Token]:
        return get_visible_tokens(self.actor, self.project)

    @extend_schema(request=NewTokenSerializer, responses=SecretSerializer)
    def create(self, request: Request) -> Response:
        """Issue a token to someone who is signed in. A token cannot issue another, which would outlive it."""
        body = self.validate_body(NewTokenSerializer)
        return Response({"secret": issue_token(self.project, body["name"], body["role"], actor=self.actor)})

    def destroy(self, request: Request, id: int) -> Response:
        revoke_token(find_object(self.get_queryset(), id=id), actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)
