import pytest

from tests.support.samples import build_trace_cases


def test_mining_request_and_its_audit_entry_use_the_wire_names(project, expert, connection, add_cases, run_queued_jobs):
    add_cases(*build_trace_cases(8))

    expert.call_api("POST", "taxonomies/mine", {"most": 3, "hold_back": False})

    assert run_queued_jobs().message.startswith("Mined from 3 traces by scripted")
    assert project.audit_entries.get(action="mining.requested").details == {
        "miner": connection.id,
        "most": 3,
        "hold_back": False,
        "afresh": False,
        "policy": None,
        "per_query": 2,
        "max_tokens": 512,
    }


def test_metrics_have_two_rates_per_mode(classified_modes, expert):
    metrics = expert.call_api("GET", "taxonomies/1/figures").json()

    true_positive_rate, false_positive_rate = metrics["modes"][classified_modes["units"].id]
    assert true_positive_rate["hits"] > 0
    assert false_positive_rate["hits"] == 0
    assert metrics["specificity"]["value"] == 1


def test_mode_change_keeps_the_fields_that_are_left_out(expert):
    mode = expert.call_api("POST", "modes", {"description": "Slips.", "keyword": "sums", "details": "Add up."}).json()

    response = expert.call_api("PATCH", f"modes/{mode['id']}", {"keyword": "addition"})

    assert response.status_code == 204
    assert expert.call_api("GET", "taxonomies/2").json()["modes"] == [mode | {"keyword": "addition"}]


@pytest.fixture
def mode_id(expert):
    """Create the project's only mode, and return its ID."""
    return expert.call_api("POST", "modes", {"description": "Slips.", "keyword": "sums"}).json()["id"]


def test_mode_change_edits_and_disables_the_mode(project, expert, mode_id):
    expert.call_api("POST", "modes", {"description": "Drops a sign.", "keyword": "signs"})

    expert.call_api("PATCH", f"modes/{mode_id}", {"keyword": "addition", "enabled": False})

    mode = project.taxonomies.first().modes[mode_id]
    assert mode.keyword == "addition"
    assert not mode.enabled


def test_mode_edit_is_rolled_back_if_the_mode_cannot_be_disabled(project, expert, mode_id):
    response = expert.call_api("PATCH", f"modes/{mode_id}", {"keyword": "addition", "enabled": False})

    assert response.json() == {"detail": "The taxonomy: at least one mode must be enabled."}
    assert project.taxonomies.get().modes[mode_id].keyword == "sums"


def test_mode_change_with_a_stale_fingerprint_is_rejected(project, expert, mode_id):
    response = expert.call_api("PATCH", f"modes/{mode_id}", {"keyword": "addition", "seen": "stale"})

    assert response.json()["detail"].startswith(f"Someone else changed mode {mode_id}")
    assert project.taxonomies.get().modes[mode_id].keyword == "sums"


def test_approval_returns_the_approved_version(expert):
    expert.call_api("POST", "taxonomies", {"modes": [{"description": "Slips.", "keyword": "sums"}]})

    version = expert.call_api("POST", "taxonomies/1/approve").json()

    assert version["approved"] is True
    assert version["author"] == "expert"


def test_description_with_too_many_words_is_rejected(expert):
    response = expert.call_api("POST", "modes", {"description": "word " * 25, "keyword": "sums"})

    assert response.status_code == 400
    assert response.json() == {"detail": "description: it has 25 words, and may have 1 to 24"}
