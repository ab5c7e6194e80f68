import pytest

from annotation.models import Review
from apter import presets
from judging.selectors.responses import get_responses
from judging.taxonomy.actions.modes import save_mode
from tests.support.pages import get_page_text
from tests.support.review_queue import submit_review

MODE_FIELDS = {"description": "Forgets to carry.", "keyword": "arithmetic", "details": ""}


@pytest.fixture
def mode(project, expert):
    return save_mode(project, "", "", actor=expert.user, description="Slips.", keyword="sums")


def test_first_mode_creates_version_one(project, expert):
    expert.post("new-mode", **MODE_FIELDS)

    assert [mode.description for mode in project.taxonomies.get(number=1).content.modes] == ["Forgets to carry."]


def test_description_with_too_many_words_is_rejected(project, expert):
    page = expert.post("new-mode", **MODE_FIELDS | {"description": "word " * 25})

    assert page.context["form"].errors == {"description": ["it has 25 words, and may have 1 to 24"]}
    assert not project.taxonomies.exists()


def test_edit_of_a_stale_mode_is_rejected(project, expert, mode):
    expert.post("mode", mode.id, expected_fingerprint=mode.fingerprint, **MODE_FIELDS)

    page = expert.post("mode", mode.id, expected_fingerprint=mode.fingerprint, **MODE_FIELDS)

    assert "Someone else changed" in get_page_text(page)
    assert project.taxonomies.count() == 2


def test_reported_mode_blocks_runs_until_it_is_disabled(classified_modes, project, admin, connection):
    admin.post("taxonomy-version", 1, approve="")
    response = get_responses(project).get(query__key="q1", key="right")
    assert "Error found" in get_page_text(admin.get("response", response.id))
    assert response in admin.get("responses", show="failed").context["page"]

    admin.post("start-response-review", response.id, modes="")
    submit_review(admin, Review.objects.get(), "unmet", {"note": "Too broad."})
    assert "No error found" in get_page_text(admin.get("response", response.id))
    assert "Too broad." in get_page_text(admin.get("taxonomy"))

    policy = project.connections.create(name="policy", model=presets.POLICY)
    launch_data = {"policy": policy.id, "judge": connection.id, "method": "rl", "reward": "taxonomy"}
    assert "no open report" in get_page_text(admin.post("launch", **launch_data))

    admin.post("mode", classified_modes["signs"].id, enabled="false")
    assert admin.post("launch", **launch_data).resolver_match.url_name == "run-preflight"
