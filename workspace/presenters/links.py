"""Absolute URLs that are sent to users outside the site."""

from django.conf import settings
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from workspace.models import User


def build_invitation_url(token: str) -> str:
    return settings.SITE_URL + reverse("join", args=[token])


def build_password_reset_url(user: User, token: str) -> str:
    encoded_user_id = urlsafe_base64_encode(str(user.id).encode())
    return settings.SITE_URL + reverse("password_reset_confirm", args=[encoded_user_id, token])
