"""Comparing final answers with references."""

import time

import pytest

from apter.answers import UndecidedAnswerError, get_answer_kind, is_answer_correct


@pytest.mark.parametrize(
    ("reference", "response", "expected"),
    [
        ("3", "The answer is 3√2", False),
        (r"3\sqrt{2}", "The answer is 3√2.", True),
        ("2", "The answer is 2π", False),
        (r"2\pi", "It is 2π.", True),
        ("-5", "The answer is −5.", True),
        (r"\frac{\sqrt{3}}{2}", r"The answer is \frac{\sqrt{3}}{2}.", True),
        ("5", r"First \boxed{4}, but no: \boxed{5}", True),
        (r"\{1,2\}", r"\boxed{\{2,1\}}", True),
        ("5", "1" * 200 + " is too many. The answer is 5.", True),
        ("B", "The answer is B.", True),
        ("B", "A virus is unlikely.\n\n**B) Influenza**", True),
        ("A", "The answer is A because it fits.", True),
        ("A", "A patient like this needs option C.", False),
        ("(C) Aspirin", r"\boxed{\text{C}}", True),
        ("C", "Option A fails. So the answer is (C).", True),
        ("C", "I cannot say.", False),
    ],
)
def test_final_answer_is_extracted_from_any_notation(reference, response, expected):
    assert is_answer_correct(reference, response) is expected


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ("D", "choice"),
        (r"\text{(C)}", "choice"),
        ("64.80", "maths"),
        (r"\sin x \cos y", "maths"),
        ("Rest and drink water.", None),
        ("", None),
    ],
)
def test_reference_is_classified_as_choice_maths_or_prose(reference, expected):
    assert get_answer_kind(reference) == expected


@pytest.mark.parametrize(
    "response",
    [
        "The answer is C. Option A is a metal, so it is out.",
        "The correct answer is **C. Neon**.\n\n- Option A: a metal.\n- Option D: a liquid.",
        "The answer is C, not A.",
        "The answer is C, and A is a metal.",
        "Answer: C\nA common wrong answer is D.",
        "<answer>\nC\n</answer>",
        r"\boxed{\textbf{(C)}\ \text{Neon}}",
        r"\boxed{\mathbf{C}}",
        r"The answer is \(C\).",
        '{"answer": "C", "reason": "A is a metal"}',
        "Thus (C) is correct.",
        "the answer is c",
        "因此答案为C。",
        "故选C",
        "Using $\\boxed{pV = nRT}$:\n\n**Answer:** C",
        "The answer is A. Wait, no. The answer is C.",
        "A. Iron\nB. Tin\nC. Neon\n\nC",
        "I would choose option C.",
        "The answer is C. Some might choose A, but it is a metal.",
        "The answer is C, not A or B.",
        "The answer is C. Option A or B would be a metal.",
        "### Final Answer\nC",
    ],
)
def test_stated_choice_is_correct_in_any_format(response):
    assert is_answer_correct("C", response) is True


@pytest.mark.parametrize(
    "response",
    [
        "The answer is D. Option C is a gas.",
        "The answer is C, A and D.",
        "The answer is C or D.",
        "The answer is C (or maybe D).",
        "The answer is C. It could also be D.",
        "The answer is C. Neon or D. Mercury",
        "The answer is not C.",
        "A or C is correct.",
        "Answer: A\nAnswer: C",
        r"\boxed{A} or \boxed{C}",
        r"\boxed{CD}",
        "<answer>A</answer><answer>C</answer>",
        "C. Neon\nD. Mercury",
        "The answer is unclear.",
        "",
    ],
)
def test_other_hedged_or_missing_choice_is_incorrect(response):
    assert is_answer_correct("C", response) is False


@pytest.mark.parametrize(
    ("reference", "response"),
    [
        ("36", "A third is $3 \\times 4 = 12$.\n<answer>36</answer>"),
        ("36", "<answer>The total is 36 eggs.</answer> That is 3 boxes."),
        ("36", "#### 36\nI checked it 2 times."),
        ("Twelve threes.\n#### 36", "The answer is 36 because 12 * 3 = 36, in 1 step."),
        ("36", '{"answer": 36, "steps": 2}'),
        ("36", r"Half is \boxed{18}. So the answer is 36."),
        ("36", r"\boxed{36}. This answer is consistent with 2 checks."),
        ("36", "She has 36 eggs after 3 days."),
        ("36", "The answer is **36** (12 boxes of 3)."),
        ("36", "答案是36个。"),
        ("1200", "The answer is $1,200."),
        ("7.5e6", r"\boxed{7.5 \times 10^{6}}"),
        ("4e-07", r"\boxed{0.0000004}"),
        ("0.00025", "The answer is 2.5 × 10⁻⁴ m."),
        (r"\frac{1}{3}", r"\boxed{0.333333}"),
        (r"\frac{1}{3}", r"\boxed{0.\overline{3}}"),
        (r"\frac{1}{4}", r"\boxed{\frac{1}{4}} or 0.25"),
        (r"\frac{1}{\sqrt{2}}", r"\boxed{\frac{\sqrt2}{2} \approx 0.71}"),
        ("0.25", r"\boxed{25\%}"),
        ("No", "No, 9 is not prime."),
        ("Yes", "The answer is yes."),
        (r"\text{parabola}", "The curve is a parabola."),
        ("z^2-4", "The answer is (z-2)(z+2)"),
        ("-3", "The answer is –3."),
        ("45000", r"\boxed{45\,000}"),
        (r"\frac{7}{2}", "The answer is 3 1/2."),
        ("3.5", "It is 3½."),
        ("7:00", r"\boxed{7:00}"),
        ("19:45", "The answer is 7:45 p.m."),
        ("3:4", r"\boxed{\frac{3}{4}}"),
        ("31_4", r"\boxed{31_{4}}"),
        (r"5 \text{ cm}", r"\boxed{50 \text{ mm}}"),
        ("5", r"\boxed{5 \text{ apples}}"),
        ("2000000", "The answer is 2 million."),
        (r"90^\circ", r"\boxed{\frac{\pi}{2}}"),
        ("$p=2$; $q=7$", r"\boxed{q=7, p=2}"),
        ("$p=2$; $q=7$", r"So p is \boxed{2}, and it follows that q is \boxed{7}."),
        ("1, -4", r"$\boxed{-4}$ and $\boxed{1}$"),
        ("1, -4", "The answer is x = 1 or x = -4."),
        (r"2 \pm \sqrt{3}", r"\boxed{2-\sqrt3, 2+\sqrt3}"),
        ("(1, 2)", r"\boxed{1 < x < 2}"),
        ("y = 2x + 1", r"\boxed{2x - y + 1 = 0}"),
        ("ab", r"\boxed{b \cdot a}"),
        ("6", r"So \boxed{6}. We check our answer: 6 * 2 = 12."),
        ("-6", "The answer is negative 6."),
        ("-4", r"\boxed{(1+i)^4}"),
        (r"\cos x", "The answer is cos(x)"),
        ("3m + n", r"\boxed{n + 3 m}"),
        ("(4, 5)", r"\boxed{\begin{pmatrix} 4 \\ 5 \end{pmatrix}}"),
        ("False", "The claim is false."),
        ("1, -4", r"\boxed{1, -4} \boxed{1, -4}"),
        ("12", "The answer is 12 pens, 4 for each child."),
        (r"(0, 1) \cup (2, \infty)", r"The answer is $(0, 1) \cup (2, \infty)$."),
        (r"\pm 2", r"\boxed{\pm\sqrt{4}} or \boxed{\pm 2}"),
        ("12/4 = 3", r"\boxed{3}"),
        ("5", "The answer is 5 times."),
        ("A, C", "The answer is C and A."),
    ],
)
def test_equal_answer_is_correct(reference, response):
    assert is_answer_correct(reference, response) is True


@pytest.mark.parametrize(
    ("reference", "response"),
    [
        (r"1.6 \times 10^{-19}", r"\boxed{3.2 \times 10^{-19}}"),
        (r"\frac{1}{3^{50}}", r"\boxed{\frac{1}{3^{51}}}"),
        (r"10^{-30} x", r"\boxed{10^{-31} x}"),
        (r"(10^{-30}, 1)", r"\boxed{(10^{-31}, 1)}"),
        ("0.00000002", r"\boxed{0}"),
        ("2^{200}", r"\boxed{2^{200} + 1}"),
        ("8:40", r"\boxed{4:20}"),
        ("8:40 am", r"\boxed{8:40 \text{ pm}}"),
        ("2020-03-04", r"\boxed{2020-04-03}"),
        ("31_4", r"\boxed{31_6}"),
        (r"5 \text{ g}", r"\boxed{5 \text{ kg}}"),
        ("5 cm", r"\boxed{5 \text{ cm}^2}"),
        ("2", r"\boxed{2 \text{ billion}}"),
        ("2", r"$\boxed{2}$ million"),
        ("2", r"\boxed{2h}"),
        ("1, 2", r"\boxed{1, 2, 3}"),
        ("listen", r"\boxed{silent}"),
        ("$p=2$; $q=7$", r"\boxed{7}"),
        ("$p=2$; $q=7$", r"\boxed{p=7, q=2}"),
        ("(1, 2]", r"\boxed{(1, 2)}"),
        ("Yes", "No, although some say yes."),
    ],
)
def test_different_answer_is_incorrect(reference, response):
    assert is_answer_correct(reference, response) is False


@pytest.mark.parametrize("reference", ["21", "22"])
@pytest.mark.parametrize(
    "response",
    [
        "The answer is 21 or 22.",
        "The answer is either 21 or maybe 22.",
        "The answer is 21 (or 22).",
        "The answer is 21. It could also be 22.",
        "It is 21 or 22.",
        "It might be 21. It might be 22.",
        "21, 22",
        "Answer: 21\nAnswer: 22",
        "The answer is 21 or the answer is 22.",
        "The answer is 21. Or maybe the answer is 22.",
        "The answer is between 21 and 22.",
        r"Maybe \boxed{21}. It is hard to say, but it could be \boxed{22}.",
        r"\boxed{21} or \boxed{22}",
        r"\boxed{21} \boxed{22}",
        r"\boxed{21 \text{ or } 22}",
        r"$\boxed{21}$, or perhaps 22",
        "<answer>21</answer>\n<answer>22</answer>",
        "The answer is not 21.",
        "I give up.",
        "",
    ],
)
def test_hedged_or_missing_answer_is_incorrect(reference, response):
    assert is_answer_correct(reference, response) is False


@pytest.mark.parametrize("response", ["Yes or no.", "The answer is yes, or maybe no.", "Yes. No.", "I do not know."])
def test_hedged_or_missing_word_answer_is_incorrect(response):
    assert is_answer_correct("Yes", response) is False


@pytest.mark.parametrize(
    ("reference", "response", "cause"),
    [
        (r"\pi", r"\boxed{3.14}", "rounding"),
        ("5 apples", r"\boxed{5 \text{ pears}}", "units"),
        ("4", "Ann has 4 and Bo has 9.", "several values"),
        ("B", "The answer is neon.", "no letter"),
        ("40", "The answer is forty.", "in words"),
        ("8 cm", "It is 8 cubits.", "units"),
        ("3", "The answer is 3 quarters.", "part of the number"),
        ("", r"\boxed{4}", "empty"),
    ],
)
def test_inconclusive_comparison_raises_with_its_cause(reference, response, cause):
    with pytest.raises(UndecidedAnswerError, match=cause):
        is_answer_correct(reference, response)


@pytest.mark.parametrize("reference", ["7", "B", "Yes"])
@pytest.mark.parametrize("fragment", ["\\boxed{", "<answer>", "answer is ", "1, ", " ", "$", "A or ", "{"])
def test_long_repetitive_response_is_checked_quickly(reference, fragment):
    response = fragment * (100_000 // len(fragment))
    start_seconds = time.process_time()

    is_correct = is_answer_correct(reference, response)

    assert is_correct is False
    assert time.process_time() - start_seconds < 3
