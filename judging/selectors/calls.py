"""Looking up the model call that produced a verdict."""

from typing import NamedTuple

from judging.models import Verdict, VerdictCacheEntry


class JudgeCall(NamedTuple):
    prompt: str
    reply: str


def get_judge_call(verdict: Verdict) -> JudgeCall | None:
    """Return the prompt and the raw reply that produced `verdict`, or None if the call is not stored."""
    entries = VerdictCacheEntry.objects.filter(key=verdict.cache_key, project=verdict.judge.project_id, met=verdict.met)
    entry = entries.select_related("call_log").last()
    if entry is None:
        return None
    prompt_suffix, reply = entry.call_log.calls[entry.call_index]
    return JudgeCall(entry.call_log.prompt_prefix + prompt_suffix, reply)
