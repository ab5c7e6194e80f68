"""Each kind of page that the example project links to, in Chromium."""

import re

import pytest

from tests.support.browser import find_accessibility_violations, open_admin_page, open_example_project

pytestmark = pytest.mark.browser

VIEWPORTS_BY_COLOR_SCHEME = {"light": {"width": 1360, "height": 900}, "dark": {"width": 820, "height": 1000}}


def test_no_link_is_broken_and_no_page_overflows_or_fails_axe(site, server):
    with open_admin_page(site.start_server()) as page:
        open_example_project(page, server)
        pending_paths = ["/"]
        visited_patterns = set()
        violations = []
        while pending_paths:
            path = pending_paths.pop()
            path_pattern = re.sub(r"\d+|\?.*", "", path)
            if path_pattern in visited_patterns or path_pattern.startswith("/api/"):
                continue
            visited_patterns.add(path_pattern)
            response = page.request.get(path)
            assert response.ok, path
            if "text/html" not in response.headers["content-type"]:
                continue
            for color_scheme, viewport in VIEWPORTS_BY_COLOR_SCHEME.items():
                page.set_viewport_size(viewport)
                page.emulate_media(color_scheme=color_scheme)
                page.goto(path)
                violations += find_accessibility_violations(page)
                assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
            pending_paths += page.eval_on_selector_all(
                'a[href^="/"]', "links => links.map((link) => link.getAttribute('href'))"
            )
        assert len(visited_patterns) > 50
        assert violations == []


def test_the_api_page_sends_a_write_with_the_browsers_session(site):
    with open_admin_page(site.start_server()) as page:
        page.goto("/api/docs")
        page.get_by_role("heading", name="Files").click()
        page.get_by_role("button", name="POST /api/example", exact=True).click()
        page.get_by_role("button", name="Try it out").click()
        with page.expect_response("**/api/example") as pending_response:
            page.get_by_role("button", name="Execute").click()
        assert pending_response.value.status == 200
