"""Cases, uploads, exports, erasure and whole projects."""

from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from apter.cases import Case
from exchange.actions import erasure, uploads
from exchange.actions.archives import import_project_archive
from exchange.actions.example import create_example_project
from exchange.actions.exports import export_project
from exchange.actions.imports import import_case_list
from exchange.api.serializers import (
    ArchiveFileSerializer,
    ArchiveParametersSerializer,
    CaseList,
    DataSetParametersSerializer,
    DeletionParametersSerializer,
    ExportParametersSerializer,
    OptionalFileSerializer,
    UploadSerializer,
)
from exchange.models import ImportOptions
from exchange.presenters import build_export_response, format_import_summary
from exchange.selectors.cases import build_case_records
from exchange.selectors.exports import ExportOptions
from judging.selectors.visibility import get_hidden_response_ids
from rubrics.api.serializers import QueryFilterSerializer
from rubrics.selectors.queries import filter_queries
from workspace.api.serializers import JobSerializer, ProjectSerializer
from workspace.models import Role
from workspace.rest.errors import find_object
from workspace.rest.schema import FILE_DOWNLOAD, NO_CONTENT
from workspace.rest.serializers import SummarySerializer
from workspace.rest.views import ProjectViewSet, SiteViewSet
from workspace.selectors.permissions import require_site_admin

API_FILE_NAME = "the API.cases"
"""Names the source in the audit trail. Its suffix selects the case file layout."""


@extend_schema(tags=["Files"])
class CaseViewSet(ProjectViewSet):
    required_roles = {"list": Role.VIEWER, "create": Role.ADMIN}

    @extend_schema(parameters=[QueryFilterSerializer], responses=Case)
    def list(self, request: Request) -> Response:
        """List whole queries, as the case file has them. Verdicts that a blind check hides are left out."""
        queries = filter_queries(self.project, self.validate_query(QueryFilterSerializer))
        query_ids = self.paginate_ids(queries)
        hidden_response_ids = get_hidden_response_ids(self.actor, self.project)
        records = build_case_records(self.project, query_ids, hidden_response_ids)
        return self.get_paginated_response(list(records))

    @extend_schema(request=CaseList, responses=SummarySerializer)
    def create(self, request: Request) -> Response:
        """Add queries, rubrics, responses and verdicts as an import does, all or none."""
        body = CaseList.model_validate(request.data)
        counts = import_case_list(self.project, body.cases, API_FILE_NAME, actor=self.actor)
        return Response({"message": format_import_summary(counts)})


@extend_schema(tags=["Files"])
class NewUploadViewSet(ProjectViewSet):
    parser_classes = [MultiPartParser]
    required_roles = {"create": Role.ADMIN}

    @extend_schema(parameters=[DataSetParametersSerializer], request=OptionalFileSerializer, responses=UploadSerializer)
    def create(self, request: Request) -> Response:
        """Upload a file, or name a data set on Hugging Face. Nothing is read until its preview or import starts."""
        data_set = self.validate_query(DataSetParametersSerializer)["data_set"]
        file = self.validate_body(OptionalFileSerializer).get("file")
        upload = uploads.create_upload(self.project, file or data_set)
        return Response(UploadSerializer(upload).data)


@extend_schema(tags=["Files"])
class UploadViewSet(ProjectViewSet):
    serializer_class = UploadSerializer
    required_roles = {"retrieve": Role.ADMIN, "start_preview": Role.ADMIN, "start_import": Role.ADMIN}

    def retrieve(self, request: Request, id: int) -> Response:
        upload = find_object(self.project.uploads.all(), id=id)
        return Response(UploadSerializer(upload).data)

    @extend_schema(request=ImportOptions, responses=JobSerializer)
    def start_preview(self, request: Request, id: int) -> Response:
        """Start a job that reads the upload without storing it. The upload then has its `preview`."""
        options = ImportOptions.model_validate(request.data)
        upload = find_object(self.project.uploads.all(), id=id)
        job = uploads.start_preview(upload, options, actor=self.actor)
        return Response(JobSerializer(job).data)

    @extend_schema(request=ImportOptions, responses=JobSerializer)
    def start_import(self, request: Request, id: int) -> Response:
        """Start a job that validates the upload and then stores it."""
        options = ImportOptions.model_validate(request.data)
        upload = find_object(self.project.uploads.all(), id=id)
        job = uploads.start_import(upload, options, actor=self.actor)
        return Response(JobSerializer(job).data)


@extend_schema(tags=["Files"])
class ExportViewSet(ProjectViewSet):
    required_roles = {"download_export": Role.ADMIN}

    @extend_schema(parameters=[ExportParametersSerializer], responses=FILE_DOWNLOAD)
    def download_export(self, request: Request) -> FileResponse:
        options = ExportOptions(**self.validate_query(ExportParametersSerializer))
        file = export_project(self.project, options, actor=self.actor)
        return build_export_response(self.project, options.format, file)


@extend_schema(tags=["Files"])
class ErasureViewSet(ProjectViewSet):
    required_roles = {"erase_query": Role.ADMIN, "delete_project": Role.ADMIN}
    actions_allowed_when_archived = {"erase_query", "delete_project"}

    @extend_schema(responses={200: list[str]})
    def erase_query(self, request: Request, id: int) -> Response:
        """Erase a query permanently from every version, cache and log. Returns the modes that were mined from it."""
        query = find_object(self.project.queries.all(), id=id)
        return Response(erasure.erase_query(query, actor=self.actor))

    @extend_schema(parameters=[DeletionParametersSerializer], request=None, responses=NO_CONTENT)
    def delete_project(self, request: Request) -> Response:
        """Delete the whole project permanently."""
        confirmation = self.validate_query(DeletionParametersSerializer)["name"]
        erasure.delete_project(self.project, confirmation, actor=self.actor)
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(tags=["Files"])
class ProjectArchiveViewSet(SiteViewSet):
    parser_classes = [MultiPartParser]

    @extend_schema(parameters=[ArchiveParametersSerializer], request=ArchiveFileSerializer, responses=ProjectSerializer)
    def create(self, request: Request) -> Response:
        """Import a whole project from another site. It needs a site admin who is signed in."""
        require_site_admin(self.actor)
        name = self.validate_query(ArchiveParametersSerializer)["name"]
        file = self.validate_body(ArchiveFileSerializer)["file"]
        project = import_project_archive(file, name, actor=self.actor)
        return Response(ProjectSerializer(project).data)


@extend_schema(tags=["Files"])
class ExampleProjectViewSet(SiteViewSet):
    @extend_schema(request=None, responses=ProjectSerializer)
    def create(self, request: Request) -> Response:
        """Create the example project, or return the existing one. It needs a site admin who is signed in."""
        require_site_admin(self.actor)
        project = create_example_project(actor=self.actor)
        return Response(ProjectSerializer(project).data)
