"""Storage of labels, and of the reviewers' consensus that follows from them."""

from collections import defaultdict
from collections.abc import Collection

from annotation.models import Label
from apter.review.consensus import ReviewerLabel, compute_consensus
from judging.actions.verdicts import store_reviewer_verdicts
from judging.selectors.verdicts import ResponseItemKey


def store_labels(labels: list[Label], withdrawn_keys: Collection[ResponseItemKey] = ()) -> None:
    """Upsert `labels`, then recompute the consensus on their items and on `withdrawn_keys`, whose labels were deleted.

    A label replaces the earlier one of the same reviewer in the same stream.
    """
    Label.objects.bulk_create(
        labels,
        update_conflicts=True,
        unique_fields=["response", "item_version", "reviewer", "stream"],
        update_fields=["review", "met", "defect", "reason", "inclusion", "extra"],
    )
    changed_keys = {(label.response_id, label.item_version_id) for label in labels}.union(withdrawn_keys)
    response_ids = {response_id for response_id, _ in changed_keys}
    stored_labels = Label.objects.filter(response__in=response_ids, met__isnull=False).order_by("id")
    rows = stored_labels.values_list("response", "item_version", "reviewer", "stream", "met")
    labels_by_key = defaultdict(list)
    for response_id, item_version_id, reviewer, stream, met in rows:
        labels_by_key[response_id, item_version_id].append(ReviewerLabel(reviewer, stream, bool(met)))
    store_reviewer_verdicts({key: compute_consensus(labels_by_key[key]) for key in changed_keys})
