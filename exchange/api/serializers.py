"""Request and response bodies. Where a field's name on the wire differs from the record's, `source` maps it."""

from typing import Any, cast, get_args

from drf_spectacular.utils import extend_schema_field
from pydantic import BaseModel, ConfigDict, Field
from rest_framework import serializers

from apter.cases import Case
from apter.formats.columns import Columns
from exchange.models import ImportOptions, SplitOption, Upload
from exchange.selectors.exports import DEFAULT_EXPORT_FORMAT, EXPORT_FORMATS
from exchange.selectors.sft import DEFAULT_MIN_SCORE

MAX_CASES_PER_REQUEST = 1_000


class CaseList(BaseModel):
    """Cases as the lines of a case file have them."""

    model_config = ConfigDict(extra="forbid")

    cases: list[Case] = Field(min_length=1, max_length=MAX_CASES_PER_REQUEST)


# drf-spectacular describes these fields by their pydantic records, which its type hints do not allow for.
@extend_schema_field(cast(Any, Case))
class StoredCaseField(serializers.JSONField):
    pass


@extend_schema_field(cast(Any, Columns))
class StoredColumnsField(serializers.JSONField):
    pass


@extend_schema_field(cast(Any, ImportOptions))
class StoredOptionsField(serializers.JSONField):
    pass


class ImportPreviewSerializer(serializers.Serializer[dict[str, Any]]):
    """What a file contains and what is wrong with it. An empty field is left out."""

    layout = serializers.CharField(required=False)
    headings = serializers.ListField(child=serializers.CharField(), required=False)
    columns = StoredColumnsField(required=False)
    counts = serializers.DictField(
        child=serializers.IntegerField(),
        required=False,
        help_text="The numbers of queries, rubric items, responses and verdicts, and of queries `known` already.",
    )
    first = serializers.ListField(source="first_cases", child=StoredCaseField(), required=False)
    notes = serializers.ListField(child=serializers.CharField(), required=False)
    problems = serializers.ListField(
        source="row_errors",
        child=serializers.CharField(),
        required=False,
        help_text="The errors of the first hundred invalid rows.",
    )
    bad_rows = serializers.IntegerField(source="bad_row_count", required=False)
    refusal = serializers.CharField(
        source="error_message", required=False, help_text="Why the file cannot be read at all."
    )


class UploadSerializer(serializers.ModelSerializer[Upload]):
    options = StoredOptionsField()
    job = serializers.IntegerField(source="job_id", allow_null=True)
    preview = ImportPreviewSerializer(allow_null=True)

    class Meta:
        model = Upload
        fields = ["id", "name", "options", "job", "preview"]


class OptionalFileSerializer(serializers.Serializer[None]):
    file = serializers.FileField(required=False, allow_null=True, allow_empty_file=True)


class ArchiveFileSerializer(serializers.Serializer[None]):
    file = serializers.FileField()


class DataSetParametersSerializer(serializers.Serializer[None]):
    data_set = serializers.CharField(
        default="", allow_blank=True, help_text="OWNER/NAME, or OWNER/NAME:CONFIGURATION, if there is no file."
    )


class ExportParametersSerializer(serializers.Serializer[None]):
    format = serializers.ChoiceField(list(EXPORT_FORMATS), default=DEFAULT_EXPORT_FORMAT)
    split = serializers.ChoiceField(get_args(SplitOption), default="")
    least_score = serializers.FloatField(
        source="min_score",
        default=DEFAULT_MIN_SCORE,
        min_value=0,
        max_value=1,
        help_text="The lowest score of a response in an SFT set.",
    )


class DeletionParametersSerializer(serializers.Serializer[None]):
    name = serializers.CharField(allow_blank=True, help_text="The project's name, as confirmation.")


class ArchiveParametersSerializer(serializers.Serializer[None]):
    name = serializers.CharField(default="", allow_blank=True, help_text="If empty, the name in the archive.")
