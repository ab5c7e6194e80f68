"""Tests of cascades and panels."""

import pytest

from apter.judge import MODES, Cascade, ItemVerdict, Judge, Panel
from apter.judge.combined import compute_majority_verdict
from tests.support.judge_calls import ITEMS, RESPONSE, UNMET_JSON, list_met
from tests.support.scripted_server import build_completion, build_default_reply

MET = ItemVerdict(True)
UNMET = ItemVerdict(False)
UNSCORED = ItemVerdict(None)


def test_cascade_escalates_only_uncertain_items(model, server):
    confident_reply = build_completion("Yes", top_probabilities={"Yes": 0.95, "No": 0.05})
    uncertain_reply = build_completion("Yes", top_probabilities={"Yes": 0.6, "No": 0.4})
    server.queued = [confident_reply, uncertain_reply, uncertain_reply]
    cascade = Cascade(Judge(model, "fast"), Judge(model, "array"))

    verdicts = cascade("Help?", RESPONSE, ITEMS)

    assert list_met(verdicts) == [True, False, False]
    assert [verdict.members[0].met for verdict in verdicts] == [True, True, True]
    assert [verdict.members[1] for verdict in verdicts] == [None, UNMET, UNMET]
    assert ITEMS[0].text not in str(server.requests[-1])


def test_panel_returns_the_majority_with_each_member_verdict(model, server):
    # Only the prompt of the array mode mentions Booleans.
    server.script = lambda body: build_completion(UNMET_JSON) if "Booleans" in str(body) else build_default_reply(body)
    panel = Panel([Judge(model, mode) for mode in MODES])

    [verdict] = panel("Help?", RESPONSE, ITEMS[:1])

    assert verdict.met is True
    assert list_met(verdict.members) == [True, False, True]
    assert verdict.reason == "2 of 3 judges say met."


@pytest.mark.parametrize(
    ("verdicts", "expected_met"),
    [
        ([MET, MET, UNSCORED], True),
        ([MET, UNMET, UNSCORED], None),
        ([MET, UNSCORED, UNSCORED], None),
        ([MET, UNMET], None),
        ([ItemVerdict(True, 0.6), ItemVerdict(False, 0.1)], False),
    ],
)
def test_panel_needs_a_majority_of_all_members(verdicts, expected_met):
    assert compute_majority_verdict(verdicts).met is expected_met
