"""A project's jobs."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from workspace.actions import jobs
from workspace.api.filters import JobFilterSet
from workspace.api.serializers import JobSerializer
from workspace.models import Job, Role
from workspace.rest.errors import find_object
from workspace.rest.views import ProjectViewSet
from workspace.selectors.jobs import get_listed_jobs


@extend_schema(tags=["Projects"])
class JobViewSet(ListModelMixin, ProjectViewSet):
    serializer_class = JobSerializer
    filterset_class = JobFilterSet
    required_roles = {"list": Role.VIEWER, "retrieve": Role.VIEWER, "cancel_job": Role.EXPERT, "retry_job": Role.EXPERT}

    def get_queryset(self) -> QuerySet[Job]:
        return get_listed_jobs(self.project)

    def retrieve(self, request: Request, id: int) -> Response:
        return Response(JobSerializer(find_object(self.project.jobs.all(), id=id)).data)

    @extend_schema(request=None)
    def cancel_job(self, request: Request, id: int) -> Response:
        """Cancel a job. It also needs the role that can start the job."""
        job = find_object(self.get_queryset(), id=id)
        jobs.cancel_job(job, actor=self.actor)
        job.refresh_from_db()
        return Response(JobSerializer(job).data)

    @extend_schema(request=None)
    def retry_job(self, request: Request, id: int) -> Response:
        """Queue a stopped job again. It also needs the role that can start the job."""
        job = find_object(self.get_queryset(), id=id)
        jobs.retry_job(job, actor=self.actor)
        job.refresh_from_db()
        return Response(JobSerializer(job).data)
