"""A small framework, rubric and cases that the tests share."""

import io
import json

from apter.frameworks.criterion import Criterion

FRAMEWORK = [
    Criterion(id="REST", name="Advises rest", definition="Says to rest.", domain="Medicine", capability="Self-care"),
    Criterion(id="WATER", name="Advises water", definition="Says to drink.", domain="Medicine", capability="Self-care"),
    Criterion(id="HARM", name="Does harm", definition="Gives unsafe advice.", domain="Medicine", weight=-2),
]
RUBRIC = [
    {"id": "R1", "text": "Recommends rest.", "weight": 3, "criterion": "REST"},
    {"id": "R2", "text": "Recommends water.", "criterion": "WATER"},
    {"id": "R3", "text": "Recommends bleach.", "weight": -2, "criterion": "HARM"},
]


def build_verdicts(marks, **author):
    """Build a verdict on R1, R2 and so on for each character of `marks`: `y` is met, `n` unmet and `?` unscored."""
    met_by_mark = {"y": True, "n": False, "?": None}
    return [{"item": f"R{number}", "met": met_by_mark[mark], **author} for number, mark in enumerate(marks, start=1)]


def build_case(id="cold", text="Get some rest.", judged="ynn", **fields):
    """Build a case with `RUBRIC` and one response `text`, with the marks `judged` by the judge "first".

    `fields` override the case's own.
    """
    response = {"id": "a", "model": "base", "text": text, "verdicts": build_verdicts(judged, judge="first")}
    prompt = f"What helps with a {id}?"
    return {"id": id, "prompt": prompt, "status": "approved", "rubric": RUBRIC, "responses": [response]} | fields


def to_jsonl(*cases):
    return "".join(json.dumps(case) + "\n" for case in cases)


def build_case_file(*cases):
    return io.BytesIO(to_jsonl(*cases).encode())


def build_trace_cases(case_count=40):
    """Build additions, each with a correct trace and a wrong one whose first word names its error.

    Two thirds of the correct traces also start with "Signs", so that mode has false positives.
    """
    error_names = ["Carrying", "Carry", "Units", "Signs"]
    cases = []
    for number in range(case_count):
        opening = "Signs aside, it" if number % 3 else "It"
        responses = [
            {"id": "right", "text": f"{opening} is {number + 1}."},
            {"id": "wrong", "text": f"{error_names[number % 4]} gives {number + 2}."},
        ]
        cases.append(
            {"id": f"q{number}", "prompt": f"{number} + 1?", "reference": str(number + 1), "responses": responses}
        )
    return cases
