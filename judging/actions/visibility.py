"""Hiding a response's verdicts from the reviewers of a blind task. All of these run in the caller's transaction."""

from django.db.models import QuerySet

from judging.models import VerdictVisibilityBlock
from workspace.models import User


def block_user(user: User, response_id: int, reason: str) -> None:
    """Hide the verdicts on a response from `user`. `reason` identifies the block, for removing it later."""
    VerdictVisibilityBlock.objects.get_or_create(response_id=response_id, reason=reason, user=user)


def block_all_reviewers(response_id: int, reason: str) -> None:
    """Hide the verdicts on a response from every member who can review."""
    VerdictVisibilityBlock.objects.create(response_id=response_id, reason=reason)


def unblock_user(user: User, blocks: QuerySet[VerdictVisibilityBlock]) -> None:
    """Exempt `user` from those `blocks` that apply to all reviewers, and delete those that name `user`."""
    user.removed_visibility_blocks.add(*blocks.filter(user=None))
    blocks.filter(user=user).delete()


def delete_visibility_blocks(reasons: list[str]) -> None:
    """Delete, for every user, the blocks that have any of `reasons`."""
    VerdictVisibilityBlock.objects.filter(reason__in=reasons).delete()
