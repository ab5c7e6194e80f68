"""Finds the cases of a file whose IDs the project already uses for other contents."""

from typing import NamedTuple

from apter.cases import Case
from judging.models import Response
from workspace.models import Project


class Conflicts(NamedTuple):
    known_case_ids: set[str]
    """The cases that the project already has, without a conflict."""
    errors_by_case_id: dict[str, str]


def find_conflicts(project: Project, batch: list[Case]) -> Conflicts:
    """Compare the prompts, references and response texts in `batch` with those of `project` that have the same IDs."""
    cases_by_id = {case.id: case for case in batch}
    stored_queries = project.queries.filter(key__in=cases_by_id).values_list("id", "key", "prompt", "reference")
    errors = {}
    query_ids_by_key = {}
    file_texts = {}
    for query_id, query_key, prompt, reference in stored_queries:
        case = cases_by_id[query_key]
        query_ids_by_key[query_key] = query_id
        has_other_reference = reference and case.reference and case.reference != reference
        if case.messages != prompt or has_other_reference:
            errors[query_key] = (
                f"The project's query {query_key} has another prompt or reference. Give the file's query a new ID."
            )
        for response in case.responses:
            file_texts[query_key, response.id] = response.text

    stored_responses = Response.objects.filter(query__in=query_ids_by_key.values())
    for query_key, response_key, text in stored_responses.values_list("query__key", "key", "text"):
        if file_texts.get((query_key, response_key), text) != text:
            errors[query_key] = (
                f"Response {response_key} of the project's query {query_key} has other text. "
                "Give the file's response a new ID."
            )
    return Conflicts(query_ids_by_key.keys() - errors.keys(), errors)
