"""A test client that acts as one member of one project."""

import json

from django.test import Client
from django.urls import reverse

from workspace.models import User


class MemberClient:
    """Creates the user `name` with `role` in `project`, and signs them in. With no role, the user is not a member."""

    def __init__(self, project, name, role):
        self.project = project
        self.user = User.objects.create(username=name)
        if role:
            project.memberships.create(user=self.user, role=role)
        self.client = Client()
        self.client.force_login(self.user)

    def build_url(self, url_name, *arguments):
        return reverse(url_name, args=[self.project.slug, *arguments])

    def get(self, url_name, /, *arguments, **query):
        """GET the project's page `url_name` with the parameters `query`, and follow redirects."""
        return self.client.get(self.build_url(url_name, *arguments), query, follow=True)

    def post(self, url_name, /, *arguments, **data):
        """POST the form `data` to the project's page `url_name`, and follow redirects."""
        return self.client.post(self.build_url(url_name, *arguments), data, follow=True)

    def call_api(self, method, path, body=None, **headers):
        """Send `body` as JSON to `path`, which is relative to the project's API root."""
        url = f"/api/projects/{self.project.slug}/{path}".rstrip("/")
        content = "" if body is None else json.dumps(body)
        return self.client.generic(method, url, content, "application/json", headers=headers)
