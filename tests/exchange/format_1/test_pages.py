"""The pages show the first release's data."""

import html
import re

from django.test import Client

from workspace.models import User

LINK_PATTERN = re.compile(r'(?:href|hx-get)="(/p/clinic/[^"#]*)')
OBJECTS_PER_ROUTE = 2


def test_every_linked_page_opens(clinic, recording_time):
    client = Client()
    client.force_login(User.objects.get(username="admin"))
    pending_urls = ["/p/clinic/"]
    urls_by_route = {}
    while pending_urls:
        url = pending_urls.pop()
        response = client.get(url, follow=True)
        assert response.status_code == 200, url
        if response.streaming:
            continue
        for link in LINK_PATTERN.findall(response.text):
            linked_url = html.unescape(link)
            route_urls = urls_by_route.setdefault(re.sub(r"\d+|\?.*", "", linked_url), set())
            if linked_url not in route_urls and len(route_urls) < OBJECTS_PER_ROUTE:
                route_urls.add(linked_url)
                pending_urls.append(linked_url)
    assert len(urls_by_route) > 40
