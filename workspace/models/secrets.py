"""Bearer secrets, such as API tokens and invitations. Only their hashes are stored."""

import secrets

from apter.text import compute_digest


def generate_token() -> str:
    return secrets.token_urlsafe(32)


def hash_token(token: str) -> str:
    return compute_digest(token, length=64)
