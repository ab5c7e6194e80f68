"""Judging of the cases in a case file, without a database."""

from collections.abc import Iterator, Sequence

from apter.backends.scheduler import run_tasks, with_key
from apter.cases import Case, Response, Verdict
from apter.judge.base import BaseJudge, ItemVerdict


def judge_cases(cases: Sequence[Case], judge: BaseJudge, name: str, members: Sequence[str] = ()) -> Iterator[Case]:
    """Judge every response in `cases`, and store the verdicts in the response under the judge name `name`.

    `members` has the names of a cascade's or panel's members, whose verdicts are stored too. A case is yielded each
    time that one of its responses is finished.
    """
    tasks = (
        with_key((case, response), judge.judge_response(case.messages, response.text, case.rubric, case.reference))
        for case in cases
        if case.rubric
        for response in case.responses
    )
    for (case, response), verdicts in run_tasks(tasks, judge.models):
        _remove_verdicts(case, response, {name, *members})
        for item, verdict in zip(case.rubric, verdicts, strict=True):
            for member_name, member_verdict in zip(members, verdict.members, strict=False):
                if member_verdict:
                    response.verdicts.append(build_case_verdict(item.id, member_name, member_verdict))
            response.verdicts.append(build_case_verdict(item.id, name, verdict))
        yield case


def build_case_verdict(item_id: str, judge_name: str, verdict: ItemVerdict) -> Verdict:
    """Convert `verdict` to the record that a case file stores."""
    return Verdict(
        item=item_id, judge=judge_name, met=verdict.met, p=verdict.p, reason=verdict.reason, quote=verdict.quote
    )


def _remove_verdicts(case: Case, response: Response, judge_names: set[str]) -> None:
    """Remove from `response` the verdicts of `judge_names` on the rubric of `case`. They may be for old item texts."""
    item_ids = {item.id for item in case.rubric}
    response.verdicts = [
        verdict for verdict in response.verdicts if verdict.judge not in judge_names or verdict.item not in item_ids
    ]
