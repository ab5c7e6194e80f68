"""Building a runnable library judge from a stored `Judge` row."""

from typing import cast

import apter.judge
from apter.errors import InvalidInputError
from apter.judge import BaseJudge, Cascade, Mode, Panel
from apter.judge.calibrated import CalibratedJudge, Calibration
from apter.judge.guidance import Guidance
from judging.models import Judge
from judging.verdict_cache import ProjectVerdictCache
from workspace.jobs.context import JobContext


def build_judge(judge: Judge, context: JobContext, cache: ProjectVerdictCache) -> BaseJudge:
    """Build the library judge that `judge` describes, with the model clients of `context` and the verdict `cache`.

    Raises InvalidInputError if a connection that it uses has been changed or removed.
    """
    if judge.member_ids:
        members = [build_judge(member, context, cache) for member in judge.members]
        if judge.calibration:
            return CalibratedJudge(members, Calibration.model_validate(judge.calibration))
        if judge.confidence:
            return Cascade(members[0], members[1], judge.confidence)
        return Panel(members)
    if not (judge.connection and judge.can_run):
        raise InvalidInputError(
            f"The model of the judge {judge.name} has been changed or removed. Start again with another judge."
        )
    guidance = {criterion_id: Guidance.model_validate(data) for criterion_id, data in judge.guidance.items()}
    model = context.model_clients.open_model(judge.connection)
    return apter.judge.Judge(model, cast(Mode, judge.mode), cache, guidance)
