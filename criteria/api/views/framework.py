"""The framework's criteria as a whole: reading, importing, exporting and publishing them."""

import io

from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.mixins import ListModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from apter.frameworks.criterion import Criterion
from apter.frameworks.reading import MAX_FRAMEWORK_BYTES, TEMPLATE_NAMES, FrameworkFile, read_framework
from apter.frameworks.writing import FRAMEWORK_SERIALIZERS
from criteria.actions.importing import add_framework_template, import_criteria
from criteria.actions.releases import publish_release
from criteria.api.serializers import (
    CriteriaImport,
    CriterionList,
    DifferenceList,
    ExportParametersSerializer,
    FrameworkUploadSerializer,
    ImportParametersSerializer,
    NewReleaseSerializer,
    ReleaseParameterSerializer,
    ReleaseSerializer,
)
from criteria.models import Release
from criteria.selectors.framework import get_draft_criteria
from criteria.selectors.import_plan import plan_import
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.schema import FILE_DOWNLOAD
from workspace.rest.views import ProjectViewSet


class _BaseCriteriaViewSet(ProjectViewSet):
    def _find_criteria(self, release_number: int | None) -> list[Criterion]:
        """Return the criteria of the release `release_number`, or of the draft if it is None or 0."""
        if not release_number:
            return get_draft_criteria(self.project)
        release = find_object(self.project.releases.all(), number=release_number)
        return list(release.criteria.values())

    def _import_criteria(self, criteria: list[Criterion], source: str) -> Response:
        """Import `criteria`, or only plan the import with `?dry_run=true`, and respond with the changes."""
        parameters = self.validate_query(ImportParametersSerializer)
        retire_rest = parameters["retire_rest"]
        if parameters["dry_run"]:
            return Response(plan_import(self.project, criteria, retire_rest=retire_rest))
        return Response(import_criteria(self.project, criteria, source, actor=self.actor, retire_rest=retire_rest))


@extend_schema(tags=["Framework"])
class CriteriaViewSet(_BaseCriteriaViewSet):
    required_roles = {"retrieve": Role.VIEWER, "update": Role.EXPERT, "add_template": Role.EXPERT}

    @extend_schema(parameters=[ReleaseParameterSerializer], responses=CriterionList)
    def retrieve(self, request: Request) -> Response:
        """Return the criteria of a release, or else of the draft."""
        parameters = self.validate_query(ReleaseParameterSerializer)
        return Response(self._find_criteria(parameters["release"]))

    @extend_schema(parameters=[ImportParametersSerializer], request=CriteriaImport, responses=DifferenceList)
    def update(self, request: Request) -> Response:
        """Add or change many criteria at once. They are matched by ID, or else by path and name."""
        body = CriteriaImport.model_validate(request.data)
        # FrameworkFile rejects conflicting duplicates, as it does for the rows of a file.
        framework_file = FrameworkFile()
        for number, criterion in enumerate(body.criteria, start=1):
            values = {field: str(value) for field, value in criterion.model_dump(exclude_unset=True).items()}
            framework_file.add_criterion(f"Entry {number}", values)
        return self._import_criteria(framework_file.criteria, "the API")

    @extend_schema(
        parameters=[OpenApiParameter("name", str, OpenApiParameter.PATH, enum=list(TEMPLATE_NAMES))],
        request=None,
        responses=int,
    )
    def add_template(self, request: Request, name: str) -> Response:
        """Add a built-in template's model-generated criteria to the draft, and return how many were added."""
        return Response(add_framework_template(self.project, name, actor=self.actor))


@extend_schema(tags=["Framework"])
class FrameworkFileViewSet(_BaseCriteriaViewSet):
    parser_classes = [MultiPartParser]
    required_roles = {"download_file": Role.VIEWER, "upload_file": Role.EXPERT}

    @extend_schema(parameters=[ExportParametersSerializer], responses=FILE_DOWNLOAD)
    def download_file(self, request: Request) -> FileResponse:
        parameters = self.validate_query(ExportParametersSerializer)
        file_format = parameters["format"]
        content = FRAMEWORK_SERIALIZERS[file_format](self._find_criteria(parameters["release"]))
        return FileResponse(io.BytesIO(content), as_attachment=True, filename=f"framework.{file_format}")

    @extend_schema(parameters=[ImportParametersSerializer], request=FrameworkUploadSerializer, responses=DifferenceList)
    def upload_file(self, request: Request) -> Response:
        """Import a framework file into the draft."""
        upload = self.validate_body(FrameworkUploadSerializer)["file"]
        framework_file = read_framework(upload.read(MAX_FRAMEWORK_BYTES + 1), upload.name)
        return self._import_criteria(framework_file.criteria, upload.name)


@extend_schema(tags=["Framework"])
class ReleaseViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = ReleaseSerializer
    required_roles = {"list": Role.VIEWER, "create": Role.EXPERT}

    def get_queryset(self) -> QuerySet[Release]:
        return self.project.releases.select_related("published_by").defer("snapshot")

    @extend_schema(request=NewReleaseSerializer)
    def create(self, request: Request) -> Response:
        """Publish the draft."""
        body = self.validate_body(NewReleaseSerializer)
        release = publish_release(self.project, body["note"], actor=self.actor)
        return Response(ReleaseSerializer(release).data)
