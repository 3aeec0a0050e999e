import json
from itertools import product
from random import Random
from string import ascii_lowercase

import pytest

from gatewright.curation import duplicates
from gatewright.curation.duplicates import find_duplicates
from gatewright.curation.freezing import contamination, contamination_error
from gatewright.datasets import dataset_from
from tests.support.planting import DIFFERENT, SAME

TEMPLATE = "You are a careful assistant for a travel firm. Answer briefly, and cite the handbook. " * 20


def dataset(inputs, **fields):
    rows = [{"id": f"c{at}", "input": each} for at, each in enumerate(inputs)]
    for name, values in fields.items():
        for row, value in zip(rows, values, strict=True):
            row[name] = value
    return dataset_from(rows)


def groups(inputs, **fields):
    return [group.positions for group in find_duplicates(dataset(inputs, **fields))]


def chat(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


ONE_QUESTION = [
    ("What is the capital of France?", "  what is the CAPITAL of france"),
    ("What is the capital of France?", "What is the captial of France?"),
    ("What is the capital of France?", "What is the capital of Frnace?"),
    ("What is the capital of France?", "What's the the capital of France, please?"),
    ("How do I reset my password?", "How do I resett my pasword"),
    ("How do I reset my e-mail password?", "How do I reset my email pass word?"),
    ("Hello - where is my order (the blue one)?", "Hello, where is my order, the blue one?"),
    ("What is 1,200 + 5?", "what is 1200+5"),
    ("Is the café open?", "Is the cafe\u0301 open?"),
    ("I can’t log in", "I cannot log in."),
    ("Hi", "hi!"),
    ("?", " ? "),
    ("Какая столица у Франции?", "какая стлоица у Франции"),
    ("¿Cómo puedo cambiar mi contraseña?", "Cómo puedo cambiar mi contrseña"),
    ("法国的首都是哪里？", "法国 的首都是哪里?"),
    ("请问我应该怎样重新设置我的账户密码", "请问我应该怎样重新设置我账户密码"),
    ("パスワードを変更するには？", "ﾊﾟｽﾜｰﾄﾞを変更するには"),
    ("เมืองหลวงของฝรั่งเศสคืออะไร", "เมืองหลวง ของฝรั่งเศส คืออะไร?"),
    ({"question": "Where is my parcel?", "order": 7}, {"order": 7, "question": "where is my pracel"}),
    (chat("Hi", "Hello", "Cancel my order"), chat("hi", "Hello.", "Cancel my ordr")),
    (chat("Cancel my order"), "Cancel my order"),
]
TWO_QUESTIONS = [
    *[
        ("What is 12 + 5?", f"What is {sum_}?")
        for sum_ in ("12 + 13", "12 - 5", "1 + 25", "1.2 + 5", "-12 + 5")
    ],
    ("What is (1 + 2) * 3?", "What is 1 + (2 * 3)?"),
    ("What is 2³?", "What is 23?"),
    ("What is 5!?", "What is 5?"),
    ("Simplify x - y", "Simplify xy"),
    ("What is C++?", "What is C#?"),
    *[
        (f"What is the capital of {case(one)}?", f"What is the capital of {case(other)}?")
        for one, other in (
            ("Niger", "Nigeria"),
            ("Austria", "Australia"),
            ("Iran", "Iraq"),
            ("Gambia", "Zambia"),
        )
        for case in (str, str.lower)
    ],
    ("When was Kristen born?", "When was Kristin born?"),
    ("Is it safe to drink?", "Is it not safe to drink?"),
    ("Is it safe to drink?", "Is it unsafe to drink?"),
    ("Why can I log in?", "Why can't I log in?"),
    ("Translate the word horse", "Translate the word house"),
    ("What is vitamin A good for?", "What is vitamin B good for?"),
    ("Flights from Rome to Oslo", "Flights from Oslo to Rome"),
    ("Hi", "Hello"),
    ("👍", "👎"),
    ("?", "!"),
    ("Какая столица у страны Иран?", "Какая столица у страны Ирак?"),
    ("请告诉我伊朗这个国家的首都是哪里", "请告诉我伊拉克这个国家的首都是哪里"),
    ("请问这种药物可以和牛奶同时服用吗", "请问这种药物不可以和牛奶同时服用吗"),
    ({"question": "Where is it?", "order": 7}, {"question": "Where is it?", "order": 8}),
    ({"from": "Rome", "to": "Oslo"}, {"from": "Oslo", "to": "Rome"}),
    (chat("Book Rome", "Sure?", "Yes"), chat("Book Rome", "Sure?", "No")),
]


@pytest.mark.parametrize("expected", [[None, None], ["same", "Same."]])
@pytest.mark.parametrize("inputs", ONE_QUESTION, ids=ascii)
def test_one_question_in_two_forms(inputs, expected):
    (found,) = find_duplicates(dataset(inputs, expected=expected))
    assert (found.positions, found.kind, found.conflict) == ([0, 1], "near", False)


@pytest.mark.parametrize("expected", [[None, None], ["this", "that"]])
@pytest.mark.parametrize("inputs", TWO_QUESTIONS, ids=ascii)
def test_two_questions_that_look_alike(inputs, expected):
    assert groups(inputs, expected=expected) == []
    if isinstance(inputs[0], str) and len(inputs[0]) > 5:
        assert groups([TEMPLATE + each for each in inputs], expected=expected) == []


@pytest.mark.parametrize("second", ["Where is my parcel?", "where is my pracel"])
def test_one_question_with_two_answers_is_a_conflict(second):
    (found,) = find_duplicates(dataset(["Where is my parcel?", second], expected=["Oslo", "Rome"]))
    assert found.conflict


def test_a_typo_in_a_very_long_input():
    text = TEMPLATE * 500
    assert groups([f"{text} Where is Iran?", f"{text} Where is Iraq?", f"{text} Wehre is Iran?"]) == [[0, 2]]


def test_a_template_makes_no_duplicates_and_hides_none(monkeypatch):
    compared, alike = [], duplicates.alike
    monkeypatch.setattr(duplicates, "alike", lambda *pair: compared.append(1) or alike(*pair))
    things = ["horse", "house", "mouse", "ticket", "wicket", "train", "grain", "brain", "plane", "plant"]
    inputs = [f"{TEMPLATE} Is a {a} nearer to my {b} or your {c}?" for a, b, c in product(things, repeat=3)]
    planted = [inputs[7].replace("careful", "carefull", 1), inputs[345].replace("ticket", "tciket")]
    assert groups(inputs + planted, expected=["yes"] * 1002) == [[7, 1000], [345, 1001]]
    assert len(compared) < 10 * len(inputs)


def test_codes_made_of_letters_are_no_typos():
    assert groups([f"Tell me about product ca{a}{b}" for a, b in product(ascii_lowercase, repeat=2)]) == []


def test_many_copies_are_one_group():
    (found,) = find_duplicates(dataset(["Where is my parcel?"] * 3000))
    assert (len(found.positions), found.kind) == (3000, "exact")


@pytest.mark.parametrize(
    ("splits", "contaminated"),
    [
        (["train", "test"], True),
        (["train", "dev"], True),
        ([None, "test"], True),
        (["test", "test"], False),
        ([None, "dev"], False),
    ],
)
@pytest.mark.parametrize("second", ["Where is my parcel?", "where is my pracel"])
def test_contamination(second, splits, contaminated):
    cases = dataset(["Where is my parcel?", second, "Who are you?"], split=[*splits, "dev"])
    assert [group.positions for group in contamination(cases)] == [[0, 1]] * contaminated


def test_the_error_names_the_first_few_contaminated_cases():
    cases = dataset([f"Order {at // 2}?" for at in range(10)], split=["dev", "test"] * 5)
    problem = contamination_error(cases, contamination(cases)).problem
    assert "'c0' (dev, dataset[0]) and 'c1' (test, dataset[1])" in problem
    assert problem.endswith("and 2 more")


@pytest.fixture(scope="module")
def gsm8k(shared_data):
    return list(map(json.loads, (shared_data / "gsm8k/cases.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("answered", [True, False])
def test_edits_planted_in_gsm8k(gsm8k, answered):
    random, edits = Random(0), list((SAME | DIFFERENT).items())
    inputs, expected = [case["input"] for case in gsm8k], [case["expected"] for case in gsm8k]
    same, hard = set(), set()
    for at, case in enumerate(gsm8k):
        name, edit = edits[at % len(edits)]
        if text := edit(case["input"], random):
            if name in SAME:
                (hard if name in ("lost word", "three typos") else same).add((at, len(inputs)))
            inputs.append(text)
            expected.append(case["expected"] + "0" * (name in DIFFERENT))
    found = set(map(tuple, groups(inputs, **({"expected": expected} if answered else {}))))
    assert found <= same | hard
    assert len(found & same) >= 0.98 * len(same)
    assert len(found & hard) >= (0.8 if answered else 0.3) * len(hard)
