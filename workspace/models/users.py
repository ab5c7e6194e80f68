"""User accounts, their API tokens and their login attempts."""

from django.contrib.auth.models import AbstractUser
from django.db import models

from workspace.models.projects import Project, Role

MAX_TOKEN_NAME_LENGTH = 100


class User(AbstractUser):
    """An account. A superuser is a site admin, who creates projects and is an admin of every project."""

    oidc_identity = models.CharField(  # noqa: DJ001
        max_length=64, null=True, unique=True, help_text="A digest of the user's OIDC issuer and subject."
    )

    token: "Token | None" = None
    """The API token that authenticated the current request, if any. Not stored."""


class Token(models.Model):
    """An API token, which lets a program act as `user` in `project` with at most `role`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="tokens")
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=MAX_TOKEN_NAME_LENGTH)
    role = models.PositiveSmallIntegerField(choices=Role)
    token_hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_on = models.DateField(null=True)


class LoginAttempt(models.Model):
    """A login attempt that has not succeeded. `key` is a digest of the username, the client address or both."""

    key = models.CharField(max_length=16, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
