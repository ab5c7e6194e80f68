"""Request and response bodies. Where a field's name on the wire differs from the model's, `source` maps it."""

from typing import Any, get_args

import pydantic
from rest_framework import serializers

from apter.frameworks.criterion import MAX_CRITERIA, MAX_DESCRIPTION_LENGTH, MAX_NAME_LENGTH, MAX_WEIGHT, Criterion
from apter.frameworks.diff import Difference
from apter.frameworks.writing import FRAMEWORK_SERIALIZERS
from criteria.actions.draft import MovePosition
from criteria.forms import MAX_RELEASE_NOTE_LENGTH, MAX_SPLIT_PARTS, MIN_SPLIT_PARTS
from criteria.models import CONTENT_FIELDS, Change, Level, Node, Proposal, Release
from workspace.rest.serializers import IdField, IntegerChoiceField, StrictSerializer, TextField


class CriteriaImport(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")

    criteria: list[Criterion] = pydantic.Field(min_length=1, max_length=MAX_CRITERIA)


class CriterionList(pydantic.RootModel[list[Criterion]]):
    pass


class DifferenceList(pydantic.RootModel[list[Difference]]):
    pass


class ReleaseParameterSerializer(serializers.Serializer[None]):
    release = IdField(default=None, allow_null=True, help_text="A release's number. Left out, it means the draft.")


class ExportParametersSerializer(ReleaseParameterSerializer):
    format = serializers.ChoiceField(list(FRAMEWORK_SERIALIZERS), default="xlsx")


class ImportParametersSerializer(serializers.Serializer[None]):
    retire_rest = serializers.BooleanField(default=False, help_text="Retire the criteria that are not listed.")
    dry_run = serializers.BooleanField(default=False, help_text="Return the changes without making them.")


class FrameworkUploadSerializer(serializers.Serializer[None]):
    file = serializers.FileField(allow_empty_file=True)


class NodeSerializer(serializers.ModelSerializer[Node]):
    class Meta:
        model = Node
        fields = ["id", "parent", "level", "position", "code", *CONTENT_FIELDS, "retired", "revision"]


class NodeChangeSerializer(StrictSerializer[None]):
    name = serializers.CharField(required=False, max_length=MAX_NAME_LENGTH)
    definition = TextField(MAX_DESCRIPTION_LENGTH, required=False, allow_blank=True, help_text="A criterion's scope.")
    met_example = TextField(MAX_DESCRIPTION_LENGTH, required=False, allow_blank=True)
    unmet_example = TextField(MAX_DESCRIPTION_LENGTH, required=False, allow_blank=True)
    weight = serializers.FloatField(
        required=False, min_value=-MAX_WEIGHT, max_value=MAX_WEIGHT, help_text="Negative for a fault that costs points."
    )
    revision = serializers.IntegerField(required=False)

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        # Declared as a class attribute, `parent` would conflict with the type of DRF's own `Field.parent`.
        return {**super().get_fields(), "parent": IdField(required=False, allow_null=True)}


class NewNodeSerializer(NodeChangeSerializer):
    level = IntegerChoiceField(Level.choices, default=Level.CRITERION.value)


class TargetNodeSerializer(StrictSerializer[None]):
    target = IdField()


class NodeMoveSerializer(TargetNodeSerializer):
    where = serializers.ChoiceField(get_args(MovePosition), source="position")


class SplitPartSerializer(StrictSerializer[None]):
    name = serializers.CharField(max_length=MAX_NAME_LENGTH)
    definition = TextField(MAX_DESCRIPTION_LENGTH)


class CriterionSplitSerializer(StrictSerializer[None]):
    parts = serializers.ListField(child=SplitPartSerializer(), min_length=MIN_SPLIT_PARTS, max_length=MAX_SPLIT_PARTS)


class ChangeSerializer(serializers.ModelSerializer[Change]):
    author = serializers.CharField(source="author.username", allow_null=True)
    at = serializers.DateTimeField(source="created_at")

    class Meta:
        model = Change
        fields = ["id", "old", "new", "note", "author", "at"]


class ReleaseSerializer(serializers.ModelSerializer[Release]):
    published_by = serializers.CharField(source="published_by.username", allow_null=True)

    class Meta:
        model = Release
        fields = ["id", "number", "note", "published_by", "published_at"]


class NewReleaseSerializer(StrictSerializer[None]):
    note = serializers.CharField(default="", allow_blank=True, max_length=MAX_RELEASE_NOTE_LENGTH)


class ProposalSerializer(serializers.ModelSerializer[Proposal]):
    author = serializers.CharField(source="author.username", allow_null=True)

    class Meta:
        model = Proposal
        fields = [
            "id",
            "kind",
            "state",
            "criterion",
            "target",
            "group",
            "name",
            "definition",
            "note",
            "cases",
            "author",
        ]


class ProposalValuesSerializer(StrictSerializer[None]):
    name = serializers.CharField(required=False, allow_blank=True, max_length=MAX_NAME_LENGTH)
    definition = TextField(MAX_DESCRIPTION_LENGTH, required=False, allow_blank=True)
    target = IdField(required=False, allow_null=True, help_text="The group to add to, or the criterion to merge into.")


class NewProposalSerializer(ProposalValuesSerializer):
    kind = serializers.ChoiceField(Proposal.Kind.choices)
    note = TextField(MAX_DESCRIPTION_LENGTH)
    criterion = IdField(default=None, allow_null=True, help_text="The node to reword, merge or retire.")
