"""Publishing and comparing releases."""

import pytest

from tests.support.pages import get_page_text
from tests.support.rubric_steps import retire_criterion, submit_criterion_form


def test_unchanged_draft_is_not_published_again(expert):
    assert "Nothing has changed since release 1" in get_page_text(expert.post("publish"))


def test_draft_is_not_published_from_an_outdated_page(expert, project):
    submit_criterion_form(expert, "REST", weight=2)
    outdated_digest = expert.get("publish").context["form"]["seen"].value()
    submit_criterion_form(expert, "WATER", weight=2)

    response = expert.post("publish", seen=outdated_digest)

    assert "has changed since" in get_page_text(response)
    assert project.releases.count() == 1


@pytest.mark.parametrize(
    ("params", "expected_changes"),
    [
        ({"old": 1, "new": 2}, [("REST", "changed")]),
        ({}, [("HARM", "retired")]),
        ({"old": 1}, [("REST", "changed"), ("HARM", "retired")]),
    ],
)
def test_releases_can_be_compared_with_each_other_and_the_draft(expert, params, expected_changes):
    submit_criterion_form(expert, "REST", weight=2)
    expert.post("publish")
    retire_criterion(expert, "HARM")

    differences = expert.get("releases", **params).context["page"]

    assert [(difference.criterion.id, difference.kind) for difference in differences] == expected_changes
