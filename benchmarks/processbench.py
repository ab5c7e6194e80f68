"""Projects of any size, generated from ProcessBench's maths traces."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

MATHS_ITEMS = [
    "Says what the problem asks for before it starts to solve it.",
    "Chooses a method that can solve this problem.",
    "Carries out every calculation without an error.",
    "Justifies each step that is not routine.",
    "Ends on one final answer that follows from its own steps.",
]
"""A model-generated rubric that suits any maths trace."""
CRITERION_COUNT = 100


def load_rows(data_directory: Path, subset: str) -> list[dict]:
    """Load the rows of `subset`, which is `math` or `gsm8k`."""
    return json.loads((data_directory / "processbench" / f"{subset}.json").read_text())


def generate_judged_cases(data_directory: Path, case_count: int, responses_per_case: int = 1) -> Iterator[dict]:
    """Yield cases that cycle through the MATH traces, with seeded random criteria and verdicts."""
    rows = load_rows(data_directory, "math")
    generator = random.Random(0)
    for case_index in range(case_count):
        rubric = _generate_rubric(generator, case_index)
        responses = []
        for response_index in range(responses_per_case):
            steps = rows[(case_index + response_index) % len(rows)]["steps"]
            response = {
                "id": str(response_index),
                "model": f"model-{response_index}",
                "text": "\n\n".join([f"Trace {case_index}.", *steps]),
                "verdicts": _generate_verdicts(generator),
            }
            responses.append(response)
        problem = rows[case_index % len(rows)]["problem"]
        yield {"id": str(case_index), "prompt": problem, "status": "approved", "rubric": rubric, "responses": responses}


def _generate_rubric(generator: random.Random, case_index: int) -> list[dict]:
    """Give each of `MATHS_ITEMS` a random criterion, and a text that `case_index` makes unique."""
    criterion_indexes = generator.sample(range(CRITERION_COUNT), len(MATHS_ITEMS))
    return [
        {"id": str(index), "text": f"{text} ({case_index})", "criterion": f"MATH-{criterion_indexes[index] + 1:03}"}
        for index, text in enumerate(MATHS_ITEMS)
    ]


def _generate_verdicts(generator: random.Random) -> list[dict]:
    verdicts = []
    for item_index in range(len(MATHS_ITEMS)):
        probability = round(generator.random(), 4)
        verdicts.append({"item": str(item_index), "judge": "judge", "met": probability >= 0.5, "p": probability})
    return verdicts
