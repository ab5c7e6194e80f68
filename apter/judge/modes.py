"""The three judging modes: `fast` (one probability for each item), `array` (Booleans) and `reasoned`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from apter.backends.base import Model, ModelCapabilities, Reply
from apter.backends.scheduler import Task, gather
from apter.backends.structured import RETRY_TEMPERATURE, generate_structured
from apter.cases import Item
from apter.judge.base import ItemVerdict, JudgeInput
from apter.judge.quotes import is_quote
from apter.judge.schemas import ReasonedEntry, build_array_schema, build_reasoned_schema
from apter.prompts import render_prompt

Mode = Literal["fast", "array", "reasoned"]
MODES: tuple[Mode, ...] = get_args(Mode)

ITEMS_PER_CALL = {"array": 50, "reasoned": 8}
ARRAY_MAX_TOKENS = 512
REASONED_TOKENS_PER_ITEM = 200
FABRICATED_QUOTE_REASON = "The passage that the judge quoted is not in the response."

_FABRICATED_QUOTE_VERDICT = ItemVerdict(None, reason=FABRICATED_QUOTE_REASON)


class JudgeCallResult(NamedTuple):
    """A verdict, with the prompt and the raw reply of the call that produced it."""

    verdict: ItemVerdict
    prompt: str
    reply: str


def select_mode(capabilities: ModelCapabilities) -> Mode:
    """Return the default mode for a model with `capabilities`: `fast` if it returns token probabilities."""
    return "fast" if capabilities.top_logprobs else "array"


def render_judge_prompt(mode: Mode, judge_input: JudgeInput, items: Sequence[Item]) -> str:
    """Render the prompt that asks in `mode` whether `judge_input` meets `items`."""
    return render_prompt(f"judge_{mode}", items=items, **judge_input._asdict())


def judge_in_mode(
    model: Model, mode: Mode, judge_input: JudgeInput, items: Sequence[Item]
) -> Task[list[JudgeCallResult]]:
    """Have `model` judge `items` in `mode`, without a cache, and return one result for each item.

    Keywords need no reasons, so `reasoned` falls back to `array` for them.
    """
    if mode == "fast":
        return (yield from _judge_fast(model, judge_input, items))
    if judge_input.item_kind == "keyword":
        mode = "array"
    judge_batch = _judge_array if mode == "array" else _judge_reasoned
    batch_size = ITEMS_PER_CALL[mode]
    batches = [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
    results_by_batch = yield from gather(judge_batch(model, judge_input, batch) for batch in batches)
    return [result for batch_results in results_by_batch for result in batch_results]


def _judge_fast(model: Model, judge_input: JudgeInput, items: Sequence[Item]) -> Task[list[JudgeCallResult]]:
    """Ask one yes-or-no question for each of `items`. An item is met if the probability of yes is at least 0.5."""
    prompts = [render_judge_prompt("fast", judge_input, [item]) for item in items]
    future = model.predict_yes_probabilities(prompts)
    yield [future]
    results = []
    for prompt, reply in zip(prompts, future.result(), strict=True):
        met = None if reply.p is None else reply.p >= 0.5
        results.append(JudgeCallResult(ItemVerdict(met, reply.p, reply.error), prompt, _format_raw_reply(reply)))
    return results


def _judge_array(model: Model, judge_input: JudgeInput, items: Sequence[Item]) -> Task[list[JudgeCallResult]]:
    """Request one Boolean for each of `items`, in a single call."""
    prompt = render_judge_prompt("array", judge_input, items)
    output = yield from generate_structured(model, prompt, build_array_schema(len(items)), ARRAY_MAX_TOKENS)
    if output.value is None:
        verdicts = [ItemVerdict(None, reason=output.reply.error)] * len(items)
    else:
        verdicts = [ItemVerdict(met) for met in output.value.verdicts]
    return _build_results(verdicts, prompt, output.reply)


def _judge_reasoned(model: Model, judge_input: JudgeInput, items: Sequence[Item]) -> Task[list[JudgeCallResult]]:
    """Request a reason, a quote and a verdict for each of `items`. Retry once those met with a fabricated quote."""
    results = yield from _request_reasoned_verdicts(model, judge_input, items, temperature=0)
    retry_indices = [index for index, result in enumerate(results) if result.verdict == _FABRICATED_QUOTE_VERDICT]
    if retry_indices:
        retry_items = [items[index] for index in retry_indices]
        retry_results = yield from _request_reasoned_verdicts(model, judge_input, retry_items, RETRY_TEMPERATURE)
        for index, result in zip(retry_indices, retry_results, strict=True):
            results[index] = result
    return results


def _request_reasoned_verdicts(
    model: Model, judge_input: JudgeInput, items: Sequence[Item], temperature: float
) -> Task[list[JudgeCallResult]]:
    prompt = render_judge_prompt("reasoned", judge_input, items)
    max_tokens = REASONED_TOKENS_PER_ITEM * len(items)
    output = yield from generate_structured(model, prompt, build_reasoned_schema(len(items)), max_tokens, temperature)
    if output.value is None:
        verdicts = [ItemVerdict(None, reason=output.reply.error)] * len(items)
    else:
        verdicts = [_verify_entry(entry, judge_input.response) for entry in output.value.verdicts]
    return _build_results(verdicts, prompt, output.reply)


def _verify_entry(entry: ReasonedEntry, response: str) -> ItemVerdict:
    """Convert `entry` to a verdict. It is unscored if it is met and its quote is not in `response`."""
    has_quote = any(map(str.isalnum, entry.quote))
    if entry.met and not has_quote:
        # An item that requires an absence has no passage to quote.
        return ItemVerdict(True, reason=f"{entry.reason} (The judge quoted no passage.)")
    if is_quote(entry.quote, response):
        return ItemVerdict(entry.met, reason=entry.reason, quote=entry.quote)
    if entry.met:
        return _FABRICATED_QUOTE_VERDICT
    return ItemVerdict(False, reason=f"{entry.reason} ({FABRICATED_QUOTE_REASON})")


def _build_results(verdicts: list[ItemVerdict], prompt: str, reply: Reply) -> list[JudgeCallResult]:
    raw_reply = _format_raw_reply(reply)
    return [JudgeCallResult(verdict, prompt, raw_reply) for verdict in verdicts]


def _format_raw_reply(reply: Reply) -> str:
    """Return the text of `reply`, preceded by its reasoning in `<think>` tags if it has any."""
    return f"<think>{reply.reasoning}</think>\n{reply.text}" if reply.reasoning else reply.text
