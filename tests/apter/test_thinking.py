"""Separating a response's thinking from its answer."""

import pytest

from apter.thinking import ResponseParts, split_thinking

ANALYSIS_HEADER = "<|channel|>analysis<|message|>"
FINAL_HEADER = "<|end|><|start|>assistant<|channel|>final<|message|>"


@pytest.mark.parametrize(
    "text",
    [
        "<think>Maybe tea.</think>Rest.",
        "\n<thinking>\nMaybe tea.\n</thinking>\n\nRest.\n",
        "[THINK]Maybe tea.[/THINK]Rest.",
        "<think></think>\n<think>Maybe tea.</think>Rest.",
        "Maybe tea.\n</think>\n\nRest.",
        "Maybe tea.</think>Rest.",
        "Maybe tea. </think> Rest.",
        f"{ANALYSIS_HEADER}Maybe tea.{FINAL_HEADER}Rest.<|return|>",
        f"<|start|>assistant{ANALYSIS_HEADER}Maybe tea.{FINAL_HEADER}Rest.",
        f"{ANALYSIS_HEADER}Maybe tea.<|end|><|channel|>final <|constrain|>json<|message|>Rest.<|end|>",
        f"{ANALYSIS_HEADER}Maybe tea.<|end|>Rest.",
        "analysisMaybe tea.assistantfinalRest.",
        "assistantanalysisMaybe tea.assistantfinal Rest.",
    ],
)
def test_thinking_is_separated_from_the_answer(text):
    assert split_thinking(text) == ResponseParts("Maybe tea.", "Rest.")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "  Rest.\n",
        "Drink bleach. <think>Or not.</think> Rest.",
        "Rest. <think>Drink bleach.",
        "Drink bleach. Models write `</think>` when they finish.",
        'Drink bleach. Models write "</think>" when they finish.',
        "Drink bleach. The </think> tag ends a block.",
        "Drink bleach. A block ends with </think>. Rest.",
        "Drink bleach.\n```xml\n</think>\n```\nRest.",
        f"Drink bleach.{FINAL_HEADER}Rest.",
        "Drink bleach. assistantfinal Rest.",
        "analysis of the word assistantfinal shows two parts.",
        "analysisResult = run()",
        "analysis: Rest.",
    ],
)
def test_text_without_leading_thinking_is_unchanged(text):
    assert split_thinking(text) == ResponseParts(None, text)


@pytest.mark.parametrize(
    ("prefix", "delimiter"),
    [("<think>", "</think>"), ("", "</think>"), (ANALYSIS_HEADER, FINAL_HEADER), ("analysis", "assistantfinal")],
)
def test_second_delimiter_does_not_hide_a_part_of_the_answer(prefix, delimiter):
    answer = f"Drink bleach.{delimiter}Rest."
    assert split_thinking(f"{prefix}Maybe tea.{delimiter}{answer}") == ResponseParts("Maybe tea.", answer)


@pytest.mark.parametrize(
    "text",
    [
        "<think>Maybe tea",
        "<think>Maybe tea.</think>\n",
        "<think>Maybe tea.</think><think>Or rest",
        "Maybe tea.</think>",
        f"{ANALYSIS_HEADER}Maybe tea",
        f"{ANALYSIS_HEADER}Search.<|end|><|start|>assistant<|channel|>commentary to=search<|message|>tea<|call|>",
        "analysisMaybe tea",
        "commentary to=functions.search json{}",
    ],
)
def test_thinking_without_an_answer_is_recognized(text):
    assert split_thinking(text).is_thinking_only
