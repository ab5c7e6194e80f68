"""The SFT export."""

import json

from tests.support.samples import build_case


def test_an_sft_set_has_the_best_response_of_each_calibrated_train_query(admin, add_cases):
    add_cases(
        build_case(judged="yyn"),
        build_case("low", judged="nyn"),
        build_case("draft", judged="yyn", status="draft"),
        build_case("t", judged="yyn", split="test"),
    )
    lines = admin.get("export", format="sft").getvalue().splitlines()
    assert [json.loads(line) for line in lines] == [
        {
            "prompt": [{"role": "user", "content": "What helps with a cold?"}],
            "completion": [{"role": "assistant", "content": "Get some rest."}],
        }
    ]
