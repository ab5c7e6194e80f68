"""Which responses' verdicts are hidden from a user during blind checks."""

from django.db.models import Exists, Q, QuerySet

from judging.models import VerdictVisibilityBlock
from workspace.models import Project, Role, User


def get_visibility_blocks(user: User, project: Project) -> QuerySet[VerdictVisibilityBlock]:
    """Return the blocks in `project` that apply to `user`. A block on all reviewers does not apply to a viewer."""
    is_viewer = Exists(project.memberships.filter(user=user, user__is_superuser=False, role=Role.VIEWER))
    blocks_user = Q(user=user)
    blocks_all_reviewers = Q(~Q(unblocked_users=user), ~is_viewer, user=None)
    return VerdictVisibilityBlock.objects.filter(blocks_user | blocks_all_reviewers, response__query__project=project)


def get_hidden_response_ids(user: User, project: Project) -> list[int]:
    """Return the IDs of the responses whose verdicts, from judges or reviewers, must not be shown to `user`."""
    response_ids = get_visibility_blocks(user, project).values_list("response", flat=True)
    return list(set(response_ids))
