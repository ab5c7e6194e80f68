import pytest

from tests.support.judging import build_unjudged_case
from tests.support.samples import build_case


def test_sampling_and_judging_default_to_the_projects_model(expert, connection, add_cases, run_queued_jobs):
    query = add_cases(build_case(responses=[]))

    expert.call_api("POST", "responses/sample", {})
    run_queued_jobs()
    expert.call_api("POST", "responses/judge", {})
    run_queued_jobs()

    response = query.responses.get()
    assert expert.call_api("GET", "responses?least=75").json()["results"] == [
        {
            "id": response.id,
            "key": response.key,
            "query": query.id,
            "model": "scripted",
            "text": "You need rest.",
            "correct": None,
            "score": 0.75,
            "verdicts": {"R1": True, "R2": False, "R3": False},
        }
    ]


@pytest.mark.parametrize(
    ("body", "expected_detail"),
    [
        ({"judge": "judge-0"}, "judge: 'judge-0' is not one of the available choices. See judges/choices."),
        ({"model": "absent"}, "model: No response is from the model absent."),
    ],
)
def test_invalid_judging_request_names_the_field(expert, connection, add_cases, body, expected_detail):
    add_cases(build_case())

    response = expert.call_api("POST", "responses/judge", body)

    assert response.status_code == 400
    assert response.json() == {"detail": expected_detail}


@pytest.mark.parametrize("path", ["responses/judge", "taxonomies/classify", "plans", "evaluations"])
@pytest.mark.parametrize("choice_key", ["judge-0", 0, "", ["1"]])
def test_unknown_judge_choice_is_rejected(project, admin, connection, path, choice_key):
    policy = project.connections.create(name="policy", model="some/model")
    other_fields = {"subject": policy.id} if path == "evaluations" else {}

    response = admin.call_api("POST", path, {"judge": choice_key} | other_fields)

    assert response.status_code == 400
    assert response.json()["detail"].startswith(f"judge: {choice_key!r} is not one of the available choices.")


def test_unknown_panel_member_is_rejected_with_its_index(admin, connection):
    response = admin.call_api("POST", "judges/panels", {"judges": [connection.id, "judge-0"]})

    assert response.status_code == 400
    assert response.json()["detail"].startswith("judges[1]: 'judge-0' is not one of the available choices.")


def test_rejected_panel_creates_no_member_judges(project, admin, connection):
    response = admin.call_api("POST", "judges/panels", {"judges": [connection.id, connection.id]})

    assert response.status_code == 400
    assert not project.judges.exists()


def test_judge_choices_list_each_mode(expert, connection):
    assert expert.call_api("GET", "judges/choices").json() == [
        {"key": f"{connection.id}", "label": "scripted: fast"},
        {"key": f"{connection.id}-array", "label": "scripted: array"},
        {"key": f"{connection.id}-reasoned", "label": "scripted: reasoned"},
    ]


def test_cascade_takes_integer_and_string_keys(admin, connection):
    body = {"first": connection.id, "stronger": f"{connection.id}-array"}

    cascade = admin.call_api("POST", "judges/cascades", body).json()

    assert cascade["name"] == "scripted then scripted (array)"
    assert cascade["in_use"] is False


def test_verdict_list_and_call_use_the_wire_names(expert, add_cases, judge_all_responses):
    query = add_cases(build_unjudged_case())
    judge_all_responses()

    [verdict] = expert.call_api("GET", "verdicts?met=true").json()["results"]
    call = expert.call_api("GET", f"verdicts/{verdict['id']}/call").json()

    assert verdict["item"] == "R1"
    assert verdict["wording"] == query.rubric.items.first().item_version_id
    assert "Recommends rest." in call["prompt"]


def test_preview_returns_one_finding_per_item(expert, connection, add_cases, run_queued_jobs):
    query = add_cases(build_case())
    preview = expert.call_api("POST", f"rubrics/{query.rubric_id}/trials", {"text": "Water."}).json()
    assert preview["findings"] is None

    run_queued_jobs()

    findings = expert.call_api("GET", f"trials/{preview['id']}").json()["findings"]
    assert [finding["met"] for finding in findings] == [False, True, False]
