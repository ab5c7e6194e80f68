from tests.support.judging import MINING_FORM_DATA
from tests.support.pages import get_page_text
from tests.support.review_queue import review_query
from tests.support.samples import build_case


def test_wrong_traces_become_modes(mined_modes):
    assert set(mined_modes) == {"carrying", "carry", "units", "signs"}
    assert {source.response for mode in mined_modes.values() for source in mode.sources} == {"wrong"}


def test_mode_page_shows_its_source_traces(mined_modes, expert):
    assert "Units gives" in get_page_text(expert.get("mode", mined_modes["units"].id))


def test_confirmed_failures_and_sampled_answers_are_mined(
    project, add_cases, expert, connection, run_queued_jobs, server
):
    query = add_cases(build_case(), {"id": "sum", "prompt": "1 + 1?", "reference": "2"})
    review_query(expert, query, "met", "unmet", "unmet")

    expert.post("mine", miner=connection.id, policy=connection.id, **MINING_FORM_DATA)
    run_queued_jobs()

    assert {mode.sources[0].query for mode in project.taxonomies.get().content.modes} == {"cold", "sum"}
    assert "It fails this: Recommends water." in str(server.requests)


def test_mining_again_keeps_the_experts_edits(mined_modes, project, expert, connection, run_queued_jobs):
    carry_mode = mined_modes["carry"]
    fields = {"description": "Forgets to carry.", "keyword": "Car", "details": ""}
    expert.post("mode", carry_mode.id, expected_fingerprint=carry_mode.fingerprint, **fields)
    expert.post("mode", mined_modes["carrying"].id, merge_target=carry_mode.id)
    expert.post("mode", mined_modes["signs"].id, enabled="false")

    expert.post("mine", miner=connection.id, **MINING_FORM_DATA)
    run_queued_jobs()

    latest_version = project.taxonomies.first()
    assert latest_version.number == 5
    assert len(latest_version.modes) == 3
    assert not latest_version.modes[mined_modes["signs"].id].enabled
    assert len(latest_version.modes[carry_mode.id].sources) == 20
