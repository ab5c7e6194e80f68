"""Counts the wrong verdicts of the final-answer rule and of plain math-verify on MATH-500 and GSM8K."""

import json
import random
import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from math_verify import parse, verify

from apter.rules import check_final_answer
from benchmarks.result import Result, check_maximum

SEED = 0
UNSCORED_PERCENT_LIMIT = 1
GSM8K_MODELS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")


@dataclass(frozen=True)
class LabelledPair:
    """A reference, a response, and whether the response's final answer is correct."""

    reference: str
    response: str
    is_correct: bool


@dataclass(frozen=True)
class Outcome:
    """The verdicts of both graders on `pair`. A `rule_verdict` of None is unscored."""

    pair: LabelledPair
    rule_verdict: bool | None
    peer_verdict: bool


def measure_answers(options: Namespace) -> Iterator[Result]:
    """Grade each data set, and write every wrong or missing verdict to `answer-disagreements.jsonl` in `--work`."""
    if options.data is None:
        return
    with (options.work / "answer-disagreements.jsonl").open("w", encoding="utf-8") as disagreement_file:
        for name, pairs in load_pairs(options.data).items():
            outcomes = [grade_pair(pair) for pair in pairs]
            for outcome in outcomes:
                if not outcome.rule_verdict == outcome.peer_verdict == outcome.pair.is_correct:
                    print(json.dumps({"data_set": name, **asdict(outcome)}), file=disagreement_file)
            yield from summarize_outcomes(name, outcomes)


def load_pairs(data_directory: Path) -> dict[str, list[LabelledPair]]:
    """Build the labelled pairs of each data set, by the data set's name."""
    problems = read_rows(data_directory / "math500" / "math500.jsonl")
    questions = read_rows(data_directory / "gsm8k" / "example_model_solutions.jsonl")
    generator = random.Random(SEED)
    answers = [row["answer"] for row in problems]
    return {
        "MATH-500, own answer": [LabelledPair(row["answer"], row["solution"], True) for row in problems],
        "MATH-500, another problem's answer": [
            LabelledPair(draw_other_answer(row["answer"], answers, generator), row["solution"], False)
            for row in problems
        ],
        "MATH-500, one digit changed": [
            LabelledPair(change_digit(row["answer"], generator), row["solution"], False)
            for row in problems
            if re.search(r"\d", row["answer"])
        ],
        "GSM8K": [
            LabelledPair(row["ground_truth"].rpartition("A: ")[2], row[model]["solution"], row[model]["is_correct"])
            for row in questions
            for model in GSM8K_MODELS
        ],
    }


def read_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def draw_other_answer(answer: str, answers: Sequence[str], generator: random.Random) -> str:
    """Draw one of `answers` whose digits differ from those of `answer`, so that it is not the same value restyled."""
    digits = sorted(re.findall(r"\d", answer))
    return generator.choice([other for other in answers if sorted(re.findall(r"\d", other)) != digits])


def change_digit(answer: str, generator: random.Random) -> str:
    """Replace one random digit of `answer` with a different digit from 1 to 9."""
    digit = generator.choice(list(re.finditer(r"\d", answer)))
    replacement = generator.choice("123456789".replace(digit[0], ""))
    return answer[: digit.start()] + replacement + answer[digit.end() :]


def grade_pair(pair: LabelledPair) -> Outcome:
    """Grade `pair` with the rule, and with math-verify under its default settings."""
    peer_verdict = bool(verify(parse(f"${pair.reference}$"), parse(pair.response)))
    return Outcome(pair, check_final_answer(pair.response, pair.reference), peer_verdict)


def summarize_outcomes(name: str, outcomes: Sequence[Outcome]) -> Iterator[Result]:
    """Yield the rule's count of each kind of wrong verdict, with math-verify's as its target, and the unscored rate."""
    for is_correct, error_name in ((True, "right answers unmet"), (False, "wrong answers met")):
        selected = [outcome for outcome in outcomes if outcome.pair.is_correct is is_correct]
        if not selected:
            continue
        wrong_verdict = not is_correct
        rule_error_count = sum(outcome.rule_verdict is wrong_verdict for outcome in selected)
        peer_error_count = sum(outcome.peer_verdict is wrong_verdict for outcome in selected)
        measure = f"{name}: {error_name}, of {len(selected):,}"
        yield Result(f"{measure}, math-verify", peer_error_count)
        yield check_maximum(f"{measure}, the rule", rule_error_count, peer_error_count)
    unscored_count = sum(outcome.rule_verdict is None for outcome in outcomes)
    unscored_percent = 100 * unscored_count / len(outcomes)
    measure = f"{name}: {unscored_count} of {len(outcomes):,} unscored, in percent"
    yield Result(measure, unscored_percent, UNSCORED_PERCENT_LIMIT, unscored_percent < UNSCORED_PERCENT_LIMIT)
