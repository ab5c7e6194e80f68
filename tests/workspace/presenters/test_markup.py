"""Markdown, maths and word diffs as HTML."""

import pytest

from workspace.presenters.markup import render_excerpt, render_markdown, render_markdown_with_passages, render_word_diff


@pytest.mark.parametrize(
    ("text", "expected_html"),
    [
        ("$5.00 to $10.00", "$5.00 to $10.00"),
        ("$a*b*c$", '<span class="maths">a*b*c</span>'),
        (r"\(x^2\)", '<span class="maths">x^2</span>'),
        (r"so \[x<1\] holds", 'so <span class="maths display">x&lt;1</span> holds'),
        (r"so $$\{1,2\}$$", r'so <span class="maths display">\{1,2\}</span>'),
        ("<<3*4*1=12>> is **so**", "&lt;&lt;3*4*1=12&gt;&gt; is <strong>so</strong>"),
        ("<script>x</script>", "&lt;script&gt;x&lt;/script&gt;"),
        ("[a](javascript:x)", "[a](javascript:x)"),
        ("![a](/b.png)", '!<a href="/b.png">a</a>'),
    ],
)
def test_html_is_escaped_and_maths_is_unaltered(text, expected_html):
    assert render_markdown(text) == f"<p>{expected_html}</p>\n"


def test_passages_are_sentences_that_never_end_inside_emphasis():
    passages = render_markdown_with_passages("Get some rest. Drink **water. Often** too.").passages
    assert [passage.strip() for passage in passages] == ["Get some rest.", "Drink water. Often too."]


def test_excerpt_does_not_end_inside_a_formula():
    assert render_excerpt("Solve $x + y = 1$ for x.", 10) == 'Solve <span class="maths">x + y = 1</span>…'


def test_word_diff_marks_and_escapes_the_changed_words():
    assert render_word_diff("Give 5 mg\ndaily", "Give <10 mg daily") == "Give <del>5</del> <ins>&lt;10</ins> mg daily"
