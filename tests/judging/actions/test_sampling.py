from judging.models import Response
from tests.support.samples import build_case


def test_sampling_stores_only_the_missing_responses(expert, connection, add_cases, run_queued_jobs):
    add_cases(build_case(responses=[]), build_case("flu", responses=[], split="test"))

    messages = []
    for per_query in (2, 3, 3):
        expert.post("sample", connection=connection.id, per_query=per_query, split="train", max_tokens=9, temperature=1)
        messages.append(run_queued_jobs().message)

    assert messages == ["Stored 2 new responses.", "Stored 1 new response.", "Stored 0 new responses."]
    stored_rows = list(Response.objects.values_list("query__key", "model", "text"))
    assert stored_rows == [("cold", "scripted", "You need rest.")] * 3
