"""The K-QA data set as cases."""

from pathlib import Path

from apter.cases import Case
from benchmarks.case_files import read_case_file


def load_labelled_cases(data_directory: Path) -> list[Case]:
    """Load the model answers whose statements three physicians labelled."""
    return read_case_file(data_directory / "kqa" / "NLI_medical_annotator.csv")


def load_questions(data_directory: Path) -> list[Case]:
    """Load the patients' questions with no rubric. The physicians' must-have statements are in an extra field."""
    questions = []
    for case in read_case_file(data_directory / "kqa" / "questions_w_answers.jsonl"):
        statements = [item.text for item in case.rubric if item.weight > 1]
        questions.append(Case.model_validate({"prompt": case.prompt, "must_have": statements}))
    return questions


def get_must_have_statements(case: Case) -> list[str]:
    """Return the must-have statements of `case`, which has none unless it came from `load_questions`."""
    return (case.model_extra or {}).get("must_have", [])
