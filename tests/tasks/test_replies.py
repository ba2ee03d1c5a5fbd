"""Finding the answer in a reply, as chat models word one."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.tasks.scoring.matchers import choice_in, contains, gives_answer, has_label
from plasticity.tasks.scoring.values import json_share, number_in

CHOICES = ["Vitamin C", "Both A and B", "4", "St. Paul or Rome"]
LABELS = ("amber", "birch", "cedar", "card_arrival", "card", "[claim]", "yes", "no")
WORDINGS = [
    "{}",
    "{}.",
    "**{}**",
    "The answer is {}.",
    "I think it's {}.",
    "**Final Answer:**\n{}",
    "Let me think. There are a few things to weigh here, so I take them in turn.\n\nAnswer: {}",
    "Sure! The correct answer is **{}**.\n\nI hope this helps.",
    "{}\n\nThis follows from the details that the question gives.",
    "<answer>{}</answer>",
    "So we get $\\boxed{{{}}}$.",
]
HEDGES = [
    "{} or {}",
    "{}, {}",
    "{} {}",
    "{}/{}",
    "{}\n{}",
    "- {}\n- {}",
    "**{}** or **{}**",
    "The answer is {} or {}.",
    "The answer is {}, or maybe {}.",
    "The answer is {}. Or it could be {}.",
    "The answer is {}. The answer is {}.",
    "Answer: {}\nAnswer: {}",
    "Answer:\n{}\n{}",
    "It is {}. It is {}.",
    "It could be {}. It could also be {}.",
    "It is either {} or {}.",
    "Probably {} (but possibly {})",
    "\\boxed{{{}}} \\boxed{{{}}}",
]
KINDS = {
    "choice": ("B", "C", lambda reply: choice_in(reply, CHOICES) == "B"),
    "label": ("cedar", "amber", lambda reply: has_label(reply, ["cedar"], LABELS)),
    "number": ("42", "17", lambda reply: number_in(reply) == 42),
    "answer": ("Paris", "Lyon", lambda reply: gives_answer(reply, "Paris", "Capital of France?")),
}


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_right_answer_counts_however_it_is_worded(kind):
    right, wrong, scores = KINDS[kind]
    assert [form for form in WORDINGS if not scores(form.format(right))] == []
    assert [form for form in WORDINGS if scores(form.format(wrong))] == []
    assert not scores(f"It is not {right}.") and not scores("")


@pytest.mark.parametrize("kind", KINDS)
def test_hedging_earns_nothing(kind):
    right, wrong, scores = KINDS[kind]
    replies = [form.format(*pair) for form in HEDGES for pair in [(right, wrong), (wrong, right)]]
    assert list(filter(scores, replies)) == []


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("b", "B"),
        ("(d)", "D"),
        ("The answer is c.", "C"),
        ("vitamin c", "A"),
        ("It has to be Vitamin C.", "A"),
        ("B) Both A and B", "B"),
        ("St. Paul or Rome", "D"),
        ("A careful count gives 4.", "C"),
        ("C, because A is a vitamin.", "C"),
        ("A is wrong, and so is B, as they name no place. That leaves D.", "D"),
        ("A. Vitamin C is no place.\nB. Nor is this.\n\nSo the answer is D.", "D"),
        ("The correct option is **C. 4**, since option A is a vitamin.", "C"),
        ("A. Vitamin C\nB. Both A and B\nC. 4", None),
        ("So the answer should be the number. Then the answer is (C).", "C"),
        ("(A) is no place, and (B) is none. So the answer is (None of the above).", None),
        ("(B) comes close. So the answer is (E).", None),
        ("E", None),
        ("I cannot tell.", None),
    ],
)
def test_choices(reply, letter):
    assert choice_in(reply, CHOICES) == letter


@pytest.mark.parametrize(
    ("reply", "label", "right"),
    [
        ("Card arrival", "card_arrival", True),
        ("card_arrival", "card", False),
        ("This is a claim.", "[claim]", True),
        ("Yes, there is no doubt of it.", "yes", True),
        ("No. A yes would need more.", "no", True),
        ("cedar, not amber", "cedar", True),
        ("It was moved from amber to birch. She will still look in amber.", "amber", True),
        ("It is **cedar**, since amber takes refunds.", "cedar", True),
        ("cedar or oak", "cedar", None),
        ("cedars", "cedar", None),
        ("1. amber\n2. birch\n3. cedar", "cedar", None),
        ("amber: refunds\nbirch: logins\ncedar: exports", "cedar", None),
        ("amber: refunds\nbirch: logins\ncedar: exports", "amber", None),
    ],
)
def test_labels(reply, label, right):
    assert has_label(reply, [label], LABELS) is right


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("$1,234.50", "1234.5"),
        ("\N{MINUS SIGN}7", "-7"),
        ("-$7", "-7"),
        ("It is 16 - 3 - 4 = 9 eggs.", "9"),
        ("16 - 3 = 13, and 13 - 4 = 9.\nShe makes $18 from the 16 eggs.", "18"),
        ("3 eggs are eaten.\n4 are baked.\n9 are left.", "9"),
        ("1. Add 3 and 4.\n2. Double it.\n\nShe has 14 eggs.", "14"),
        ("**Step 1:** 3 + 4 = **7**\n**Step 2:** 7 * 2 = **14**\n\nShe has **14** eggs.", "14"),
        ("The answer is 18 dollars for 9 eggs.", "18"),
        ("The answer is 9 * 2 = 18.", "18"),
        ("The result is 7 so far. Then we double it, and have 14 eggs.", "14"),
        ("She makes 18 dollars, because 9 eggs sell at 2 each.", "18"),
        ("\\boxed{\\frac{1}{2}}", "0.5"),
        ("There are 40 / 5 = 8 rows of 5 stars.", "8"),
        ("There are seven.", "7"),
        ("4503599627370504", "4503599627370504"),
        ("between 4 and 5", None),
        ("4-5", None),
        ("1 2 3 4 5", None),
    ],
)
def test_numbers(reply, number):
    assert number_in(reply, "Of 16 eggs, 3 are eaten.") == (number and Decimal(number))


@pytest.mark.parametrize(
    ("question", "target", "reply", "right"),
    [
        ("Who found penicillin?", "Alexander Fleming", "Alexander Fleming found penicillin.", True),
        ("Which disease?", "Leprosy", "Hansen's disease is commonly known as leprosy.", True),
        ("Which disease?", "Leprosy", "It is leprosy. This old illness harms the nerves.", True),
        ("Which part?", "The cerebrum", "cerebrum", True),
        ("Sort: b a c", "a b c", "Here are the sorted words:\n\na, b, c", True),
        ("Sort: b a c", "a b c", "a c b", False),
        ("Sort: b a c d", "b c", "b c d", False),
        ("Close: [ {", "} ]", "The rest is `}]`", True),
        ("Close: [ {", "} ]", "} ] ]", False),
        ("Which language?", "C", "C++", False),
        ("Which code?", "007", "7", False),
        ("Ann met Bob. Who came?", "Ann", "Ann met Bob.", False),
        ("Which city?", "York", "New York", False),
    ],
)
def test_free_answers(question, target, reply, right):
    assert gives_answer(reply, target, question) is right


def test_contained_text_is_whole_words():
    assert contains("Bonne NUIT !", "nuit") and contains("晚安世界", "晚安")
    assert not contains("minuit", "nuit") and not contains("It is 142.", "42")


@pytest.mark.parametrize(
    ("reply", "share"),
    [
        ('Here:\n```json\n{"count":2.0,"item":"Mug"}\n```', 1),
        ('{"item": "mug", "count": 3}', 0.5),
        ('{"item": "mug", "count": 2, "size": 1, "hue": 1}', 0.5),
        ('{"item": "mug", "count": 2} or {"item": "cup", "count": 2}', None),
        ("mug, 2", None),
        ("[" * 5000, None),
    ],
)
def test_json_earns_a_share_for_each_field(reply, share):
    assert json_share(reply, {"item": "mug", "count": 2}) == share


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([*"AB14.,-*=\n(\\{}/e\U000f0000", "answer is ", "\\boxed{", " or "]))
)
def test_any_reply_can_be_read(pieces):
    reply = "".join(pieces)
    assert choice_in(reply, CHOICES) in (None, *"ABCD")
    assert has_label(reply, ["cedar"], LABELS) is None
    assert not gives_answer(reply, "Paris", "?") and number_in(reply) != 7


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(-(10**30), 10**30), st.sampled_from(WORDINGS), st.sampled_from(["", ","]))
def test_every_integer_is_read_exactly(number, form, separator):
    assert number_in(form.format(format(number, separator))) == number
