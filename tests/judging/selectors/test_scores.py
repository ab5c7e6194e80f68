import random

import pytest

from apter.scoring import is_failure
from judging.models import EffectiveVerdict
from judging.selectors.responses import get_responses
from judging.selectors.scores import get_score_rows, get_scored_responses
from judging.selectors.verdicts import IS_FAILURE, get_effective_verdicts
from rubrics.models import Hold

CASE_COUNT = 80
RESPONSES_PER_CASE = 3
WEIGHT_POOLS = ([0.5, 1, 3, 10], [-0.25, -1, -8], [-5, -1, 0.1, 1, 2])
"""For rubrics with only positive items, with only penalties, and with both."""


def build_random_case(generator, key):
    """Build a case with 1 to 5 items, and responses whose verdicts are met, unmet, unscored, overridden or absent."""
    weights = generator.choices(generator.choice(WEIGHT_POOLS), k=generator.randint(1, 5))
    rubric = [{"id": f"R{index}", "text": f"Item {index}.", "weight": weight} for index, weight in enumerate(weights)]
    responses = []
    for response_index in range(RESPONSES_PER_CASE):
        verdicts = []
        for item in rubric:
            if generator.random() < 0.95:
                [met] = generator.choices([True, False, None], weights=[9, 9, 1])
                verdicts.append({"item": item["id"], "judge": "first", "met": met})
            if generator.random() < 0.2:
                verdicts.append({"item": item["id"], "reviewer": "rater", "met": generator.random() < 0.5})
        responses.append({"id": f"r{response_index}", "text": f"Answer {response_index}.", "verdicts": verdicts})
    return {"id": key, "prompt": f"Question {key}?", "status": "approved", "rubric": rubric, "responses": responses}


@pytest.fixture(params=[0, 1, 2])
def scored_responses(request, project, add_cases):
    """Import seeded random cases, report a defect on some rubrics, and return every response scored in Python."""
    generator = random.Random(request.param)
    add_cases(*(build_random_case(generator, f"q{index}") for index in range(CASE_COUNT)))
    for query in generator.sample(list(project.queries.order_by("id")), 6):
        defective_item = query.rubric.items.first()
        Hold.objects.create(
            query=query, rubric=query.rubric, item_version=defective_item.item_version, note="Ambiguous."
        )
    return get_scored_responses(list(get_responses(project)))


def test_sql_score_equals_python_score(project, scored_responses):
    python_scores = {scored.response.id: scored.score for scored in scored_responses if scored.score is not None}

    sql_scores = {row["response"]: row["score"] for row in get_score_rows(project)}

    assert sql_scores == pytest.approx(python_scores)
    # The sample must cover each branch of the formula, and each reason for having no score.
    assert len(python_scores) < len(scored_responses)
    assert min(python_scores.values()) < 0
    assert any(scored.has_open_defect for scored in scored_responses)
    assert EffectiveVerdict.objects.filter(reviewer_verdict__isnull=False).exists()


def test_sql_failure_condition_equals_python_predicate(project, scored_responses):
    python_failures = set()
    for scored in scored_responses:
        for result in scored.item_results:
            if is_failure(result.item.weight, result.met) and not result.is_defective:
                python_failures.add((scored.response.id, result.item.item_version_id))

    sql_failures = get_effective_verdicts(project).filter(IS_FAILURE).values_list("response", "item_version")

    assert set(sql_failures) == python_failures
