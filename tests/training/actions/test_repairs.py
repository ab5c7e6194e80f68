"""Ada-IFT repairs, their control, and rubric SFT, on the site's side."""

import pytest

from apter.errors import ApterError
from tests.support.pages import get_page_text
from tests.support.review_queue import fetch_assigned_reviews, review_query
from tests.support.samples import RUBRIC, build_case, build_verdicts
from tests.support.scripted_server import build_completion, build_default_reply, build_error_response
from tests.support.trainer import FakeTrainer
from training.models import Repair, SftSample

GOOD_REWRITE = "Rest and water."
DISTINCT_GOOD_REPLIES = [build_completion(f"{GOOD_REWRITE} {number}") for number in range(9)]
REPAIR_PROMPT_MARKER = "falls short"


def set_repairer_replies(server, *replies):
    """Make the repair model return `replies` in order, repeating the last. The judge behaves as by default."""
    pending_replies = list(replies)

    def build_reply(body):
        if body.get("logprobs"):
            return build_default_reply(body)
        return pending_replies.pop(0) if len(pending_replies) > 1 else pending_replies[0]

    server.script = build_reply


def run_steps_failing_water(trainer, *step_numbers):
    """Run steps in which every rollout fails the WATER criterion, which is persistent after two."""
    for number in step_numbers:
        trainer.run_step(number, cold=[f"Rest {number}."] * 2, flu=[f"Rest more {number}."] * 2)


@pytest.fixture
def repaired_trainer(start_trainer, server):
    """Return the trainer of a run that has repaired WATER after step 2, with one good rewrite out of four."""
    set_repairer_replies(
        server,
        build_completion("Just rest."),
        build_completion("Water and bleach."),
        build_completion("Rest, water, and", finish_reason="length"),
        build_completion(GOOD_REWRITE),
    )
    trainer = start_trainer()
    run_steps_failing_water(trainer, 1, 2)
    return trainer


def test_repair_starts_once_a_criterion_is_persistent(start_trainer, server):
    set_repairer_replies(server, build_completion(GOOD_REWRITE))
    trainer = start_trainer()
    run_steps_failing_water(trainer, 1)
    assert not trainer.reward.step_response.has_sft_samples
    run_steps_failing_water(trainer, 2)
    assert trainer.reward.step_response.has_sft_samples
    assert trainer.get_failure_table()["WATER"] == (0, 0, "repaired")


def test_repair_trains_only_on_rewrites_that_improve_the_score(repaired_trainer):
    assert [sample.text for sample in repaired_trainer.wait_for_sft_samples(2)] == [GOOD_REWRITE]
    assert dict(SftSample.objects.values_list("text", "rejection_reason")) == {
        "Just rest.": "It still fails the item.",
        "Water and bleach.": "Its score did not rise.",
        "Rest, water, and": "It is longer than a rollout may be.",
        GOOD_REWRITE: "",
    }


@pytest.mark.usefixtures("repaired_trainer")
def test_repair_prompt_has_the_query_response_item_and_criterion(server):
    request_text = next(str(body) for body in server.requests if REPAIR_PROMPT_MARKER in str(body))
    for expected_text in ("What helps with a", "Rest ", "Recommends water.", "Says to drink."):
        assert expected_text in request_text


@pytest.mark.usefixtures("repaired_trainer")
def test_samples_page_shows_the_rewrite_its_original_score_and_its_model(admin):
    page_text = get_page_text(admin.get("run-samples", 1))
    for expected_text in (GOOD_REWRITE, "Before · score 75%", "by scripted"):
        assert expected_text in page_text


@pytest.mark.usefixtures("repaired_trainer")
def test_run_page_counts_the_generated_accepted_and_trained_samples(admin):
    assert "After step 2 Advises water 4 1 1" in get_page_text(admin.get("run", 1))


def test_relapse_is_repaired_after_the_interval_with_the_whole_buffer(start_trainer, server, admin):
    set_repairer_replies(server, *DISTINCT_GOOD_REPLIES)
    trainer = start_trainer(repair_interval=3, repair_samples=2)
    run_steps_failing_water(trainer, 1, 2, 3, 4)
    assert trainer.get_failure_table()["WATER"].state == "relapsed"
    assert not trainer.reward.step_response.has_sft_samples
    assert "Advises water: no." in get_page_text(admin.get("overview"))
    run_steps_failing_water(trainer, 5)
    assert len(trainer.wait_for_sft_samples(5)) == 4


def test_pages_show_a_repair_and_that_it_helped(repaired_trainer, admin):
    for step_number in (3, 4):
        repaired_trainer.run_step(step_number, cold=[GOOD_REWRITE] * 2, flu=[GOOD_REWRITE] * 2)
    assert "Advises water: yes." in get_page_text(admin.get("overview"))
    assert "then a repair" in admin.get("dashboard").text


def test_criterion_without_an_accepted_rewrite_stays_persistent(start_trainer, server):
    set_repairer_replies(server, build_completion("Just rest."))
    trainer = start_trainer()
    run_steps_failing_water(trainer, 1, 2)
    assert trainer.wait_for_sft_samples(2) == []
    assert trainer.get_failure_table()["WATER"].state == "persistent"


def test_repair_repeated_after_a_resume_counts_once(start_trainer, server):
    set_repairer_replies(server, build_completion(GOOD_REWRITE))
    trainer = start_trainer()
    run_steps_failing_water(trainer, 1, 2, 3, 2)
    assert Repair.objects.count() == 1
    assert SftSample.objects.count() == 4
    assert trainer.get_failure_table()["WATER"] == (0, 0, "repaired")


def test_unavailable_repair_model_pauses_the_run(start_trainer, server, project):
    set_repairer_replies(server, build_error_response(401, "Expired"))
    trainer = start_trainer()
    run_steps_failing_water(trainer, 1, 2)
    with pytest.raises(ApterError, match="Expired"):
        trainer.wait_for_sft_samples(2)
    assert "Expired" in project.runs.get().pause_reason


def test_confirmed_failure_is_rewritten_with_the_reviewers_reason(start_trainer, add_cases, annotator, server):
    set_repairer_replies(server, build_completion(GOOD_REWRITE))
    trainer = start_trainer()
    query = add_cases(build_case())
    review_query(annotator, query, "met", {"choice": "unmet", "reason": "No fluids at all."}, "unmet")
    run_steps_failing_water(trainer, 1, 2)
    assert SftSample.objects.get(is_confirmed=True).original_text == "Get some rest."
    assert "No fluids at all." in str(server.requests)


def build_disagreeing_case(number):
    """Build a test case in which a reviewer contradicts both verdicts of the judge "scripted"."""
    case = build_case(f"x{number}", judged="", rubric=RUBRIC[:2], split="test")
    judge_marks = "ny" if number % 2 else "yn"
    judge_verdicts = build_verdicts(judge_marks, judge="scripted")
    reviewer_verdicts = build_verdicts(judge_marks[::-1], reviewer="one")
    case["responses"][0]["verdicts"] = judge_verdicts + reviewer_verdicts
    return case


def test_untrusted_judge_gates_the_repair_and_sends_failures_to_reviewers(
    start_trainer, project, add_cases, annotator, admin
):
    trainer = start_trainer(steps=300)
    add_cases(*(build_disagreeing_case(number) for number in range(30)))
    run_steps_failing_water(trainer, 1, 2)
    assert trainer.reward.step_response.gated_criteria == ["WATER"]
    assert not Repair.objects.exists()

    item_texts = project.tasks.filter(stream="hunt").values_list("item_versions__text", flat=True)
    assert set(item_texts) == {"Recommends water."}
    assert fetch_assigned_reviews(annotator)

    overview_text = get_page_text(admin.get("overview"))
    assert "perhaps the judge" in overview_text
    assert "Improve the judge" in overview_text


@pytest.mark.usefixtures("repaired_trainer")
def test_control_needs_a_finished_run(admin):
    assert "needs a finished Ada-IFT run" in get_page_text(admin.post("control-run", 1))


def test_control_trains_on_as_many_untargeted_samples_at_the_same_step(
    start_trainer, server, admin, project, run_queued_jobs
):
    set_repairer_replies(server, *DISTINCT_GOOD_REPLIES)
    trainer = start_trainer(repair_samples=3)
    run_steps_failing_water(trainer, 1, 2)
    project.jobs.filter(run=trainer.run).update(state="done")
    admin.post("control-run", 1)

    server.requests.clear()
    plain_texts = ["Plain 0.", "Plain 1.", "Plain 2."]
    truncated_reply = build_completion("It goes on and", finish_reason="length")
    set_repairer_replies(server, truncated_reply, *map(build_completion, plain_texts))
    control_trainer = FakeTrainer(project.runs.get(number=2), run_queued_jobs)
    run_steps_failing_water(control_trainer, 1, 2)
    assert sorted(sample.text for sample in control_trainer.wait_for_sft_samples(2)) == plain_texts
    assert REPAIR_PROMPT_MARKER not in str(server.requests)
    assert control_trainer.get_failure_table()["WATER"].state == "persistent"


@pytest.mark.parametrize("rubric_in_thought", [False, True])
def test_rubric_sft_trains_once_on_the_best_rollouts_of_each_query(start_trainer, rubric_in_thought):
    trainer = start_trainer(method="sft", steps=2, sft_min_score=0.6, rubric_in_thought=rubric_in_thought)
    trainer.run_step(1, cold=["Rest.", GOOD_REWRITE], flu=["Water.", "Bleach."])
    assert not trainer.reward.step_response.has_sft_samples
    trainer.run_step(2, cold=["Sleep.", "Doze."], flu=["Rest.", "Sleep."])
    samples = trainer.wait_for_sft_samples(2)
    last_lines = [(sample.query, sample.text.splitlines()[-1]) for sample in samples]
    assert last_lines == [("cold", GOOD_REWRITE), ("flu", "Rest.")]
    assert ("- Must not: Recommends bleach.\n</think>" in samples[0].text) is rubric_in_thought
