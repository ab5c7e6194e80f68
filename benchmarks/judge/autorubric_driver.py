"""Grades each JSON line of standard input with autorubric. It runs in the peer's environment, without APTER."""

import asyncio
import json
import sys
from contextlib import redirect_stdout
from time import perf_counter

from autorubric import LLMConfig, Rubric
from autorubric.graders import CriterionGrader

MAX_TOKENS_PER_ITEM = 200
"""Stops a small model from generating without end, which would count against the peer."""
MET_BY_VERDICT = {"MET": True, "UNMET": False}


async def main(base_url: str, concurrency: int) -> None:
    while line := sys.stdin.readline():
        reply = await grade_request(json.loads(line), base_url, concurrency)
        print(json.dumps(reply), flush=True)


async def grade_request(request: dict, base_url: str, concurrency: int) -> dict:
    """Grade the response in `request` on the server at `base_url`. Return the duration and each item's verdict."""
    # In autorubric, an "item" is a whole response, so `per_item` makes one call for the whole rubric.
    items_per_call = len(request["items"]) if request["llm_calls"] == "per_item" else 1
    config = LLMConfig(
        model="openai/served",
        api_base=base_url,
        api_key="none",
        temperature=0,
        max_tokens=MAX_TOKENS_PER_ITEM * items_per_call,
        timeout=3600,
        max_parallel_requests=concurrency,
    )
    grader = CriterionGrader(judge_model_config=config, llm_calls=request["llm_calls"])
    rubric = Rubric.from_dict([{"requirement": text, "weight": 1} for text in request["items"]])
    started_at = perf_counter()
    with redirect_stdout(sys.stderr):
        evaluation = await rubric.grade(request["response"], grader, query=request["query"])
    met_values = [None if entry.error else MET_BY_VERDICT.get(entry.final_verdict.value) for entry in evaluation.report]
    return {"seconds": perf_counter() - started_at, "met_values": met_values}


if __name__ == "__main__":
    asyncio.run(main(base_url=sys.argv[1], concurrency=int(sys.argv[2])))
