"""Reserves criterion IDs that are in use outside the framework."""

from collections.abc import Mapping

from criteria.models import ReservedId
from workspace.models import Project


def reserve_ids(project: Project, codes: set[str]) -> None:
    """Prevent a new criterion from receiving any of `codes`, which rubric items use."""
    reserved_ids = [ReservedId(project=project, code=code) for code in sorted(codes - {""})]
    ReservedId.objects.bulk_create(reserved_ids, ignore_conflicts=True)


def set_reserved_id_names(project: Project, names: Mapping[str, str]) -> None:
    """Reserve each ID in `names` under its name, so that failure modes can be displayed wherever criteria are."""
    reserved_ids = [ReservedId(project=project, code=code, name=name) for code, name in names.items()]
    ReservedId.objects.bulk_create(
        reserved_ids, update_conflicts=True, unique_fields=["project", "code"], update_fields=["name"]
    )
