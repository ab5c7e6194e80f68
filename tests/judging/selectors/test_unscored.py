from tests.support.judging import build_unjudged_case
from tests.support.scripted_server import build_default_reply, build_error_response


def test_reasons_that_differ_only_in_numbers_are_counted_together(admin, server, add_cases, judge_all_responses):
    def reject_water_item(body):
        if "water" in str(body):
            return build_error_response(400, f"It has {len(str(body))} tokens")
        return build_default_reply(body)

    add_cases(build_unjudged_case(), build_unjudged_case("flu"))
    server.script = reject_water_item
    judge_all_responses()
    add_cases(build_unjudged_case("cough"))

    [summary] = admin.get("responses").context["unscored_summaries"]

    assert summary.verdict_count == 2
    assert [verdict_count for _reason, verdict_count in summary.reason_counts] == [2]
