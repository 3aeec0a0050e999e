import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.core.case import Case
from gatewright.core.errors import InputError
from gatewright.datasets import Columns, dataset_from, inline_dataset, load_dataset
from gatewright.files.yaml import load_yaml

CASE = Case("7", "Hi", "no", "dev", {"topic": "x", "lang": "en"}, [{"contains": "1.10", "weight": 2.5}], True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "c.jsonl",
            '{"id":7,"input":"Hi","expectedOutput":"no","split":"dev","critical":true,"lang":"en",'
            '"metadata":{"topic":"x"},"checks":[{"weight":2.5,"contains":"1.10"}]}',
        ),
        (
            "c.csv",
            "ID;Input;Expected Output;Split;Critical;metadata.topic;lang;checks\n"
            ' 7 ;Hi;no;DEV;Yes;x;en;[{"contains":"1.10","weight":2.5}]',
        ),
        (
            "c.tsv",
            "id\tinput\texpected\tsplit\tcritical\tmetadata\tchecks\n"
            '7\tHi\tno\tdev\t1\t{"topic":"x","lang":"en"}\t[{"contains":"1.10","weight":2.5}]',
        ),
        (
            "c.yaml",
            "- {id: 7, input: Hi, expected: no, split: Dev, critical: yes, topic: x, lang: en,\n"
            "   checks: [{contains: 1.10, weight: 2.50}]}",
        ),
    ],
)
def test_every_format_gives_the_same_case_and_digest(write, name, content):
    with load_dataset(write(name, content)) as dataset:
        assert (list(dataset), dataset.ids, dataset.splits) == ([CASE], ["7"], ["dev"])
        assert dataset.digest == dataset_from([CASE]).digest


@pytest.mark.parametrize(
    "change",
    [
        {"id": "8"},
        {"input": "Ho"},
        {"expected": None},
        {"split": "test"},
        {"metadata": {}},
        {"checks": []},
        {"critical": False},
    ],
)
def test_the_digest_changes_with_every_field(change):
    assert dataset_from([replace(CASE, **change)]).digest != dataset_from([CASE]).digest


@given(st.permutations(range(5)), st.permutations("abc"))
def test_digest_and_default_ids_ignore_order(order, keys):
    plain = dataset_from({"input": dict.fromkeys("abc", n)} for n in range(5))
    shuffled = dataset_from({"input": dict.fromkeys(keys, n)} for n in order)
    assert shuffled.digest == plain.digest
    assert shuffled.ids == [plain.ids[n] for n in order]
    assert list(shuffled[0].input) == keys


def test_a_default_id_survives_a_change_of_split():
    assert dataset_from(["Hi"]).ids == dataset_from([Case(input="Hi", split="test", critical=True)]).ids


def test_empty_values_are_kept_but_an_empty_cell_is_no_expected(write):
    values = [0, False, "", None]
    lines = "\n".join(json.dumps({"input": "", "expected": value}) for value in values)
    assert repr([case.expected for case in load_dataset(write("c.jsonl", lines))]) == repr(values)
    assert [case.expected for case in load_dataset(write("c.csv", "input,expected\na,0\nb,"))] == ["0", None]


def test_inline_cases_are_as_typed_and_know_their_lines(write):
    suite = "name: x\ndataset:\n  - {id: 1.10, input: 2.50, expected: [True, 3]}\n  - use {{ 2 }} ${HOME}\n"
    dataset = inline_dataset(load_yaml(write("s.yaml", suite)), ["dataset"])
    assert dataset[0] == Case("1.10", "2.50", ["True", 3])
    assert (dataset[1].input, dataset.where(1)) == ("use {{ 2 }} ${HOME}", "s.yaml:4")


def test_named_columns(write):
    path = write("c.csv", "Key,Question,Context,Answer,expected\nk,q,,a,old\n")
    dataset = load_dataset(path, Columns(input=["question", "context"], expected="answer", id="key"))
    assert dataset[0] == Case("k", {"question": "q", "context": ""}, "a", metadata={"expected": "old"})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (Columns(expected="anwser"), "no 'anwser' column"),
        (Columns(id="key"), "no 'key' column"),
        (Columns(input=["input", "expected"]), "both an input and the expected answer"),
        (Columns(input=[]), "empty"),
    ],
)
def test_named_columns_must_exist_and_hide_the_answer(write, columns, message):
    with pytest.raises(InputError, match=message):
        load_dataset(write("c.jsonl", '{"input":"q","expected":"a"}'), columns)


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("expectd", "expected"),
        ("cheks", "checks"),
        ("critcal", "critical"),
        ("spilt", "split"),
        ("check", "checks"),
    ],
)
def test_a_mistyped_field_is_not_metadata(key, meant):
    with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
        dataset_from([{"input": "q", key: "x"}])


def test_real_words_are_metadata():
    others = dict.fromkeys(
        ["inputs_len", "category", "check_in", "checked", "criteria", "unexpected", "check1"], 1
    )
    assert dataset_from([{"input": "q", "metadata.check": 2, **others}])[0].metadata == {"check": 2, **others}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,input\n7,a\n8,b\n7,c", "c.csv:4: the id '7' is also used at c.csv:2"),
        ("input\na\nb\na", "c.csv:4: this case is the same as the one at c.csv:2"),
        ("id,input\n", "no cases"),
        ("", "no cases"),
        ("id,input\n7,", "c.csv:2: this case has no input"),
        ("input,split\na,tset", "Did you mean 'test'"),
        ("input,critical\na,maybe", "neither true nor false"),
        ("input,checks\na,contains", "c.csv:2: in the checks cell"),
        ("input,checks\na,{}", "checks must be a list"),
        ("input,metadata\na,[]", "metadata must be a mapping"),
        ("input,x,metadata.x\na,1,2", "given twice"),
        ("input,expected,expected_output\na,b,c", "both give"),
    ],
)
def test_invalid_datasets(write, content, message):
    with pytest.raises(InputError) as caught:
        load_dataset(write("c.csv", content))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "value", [date(2031, 2, 3), {1}, b"x", float("nan"), {1: "a"}, "x" * 2**24], ids=type
)
def test_python_values_must_be_json_data_within_the_limit(value):
    with pytest.raises(InputError, match=r"^dataset\[1\]: "):
        dataset_from(["fine", {"input": value}])


@pytest.mark.parametrize("cases", ["cases.csv", {"input": "q"}, None])
def test_what_is_no_list_of_cases(cases):
    with pytest.raises(InputError, match="not a list of cases"):
        dataset_from(cases)


def test_cases_are_fresh_and_readable_from_threads_once_on_disk():
    with dataset_from({"id": n, "input": [n, "x" * 2000]} for n in range(1500)) as dataset:
        dataset[3].input.clear()
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(lambda n: dataset[n].input[0], range(1500))) == list(range(1500))
        assert dataset[-1].id == "1499"


def test_gsm8k(shared_data):
    dataset = load_dataset(shared_data / "gsm8k" / "cases.jsonl")
    assert (len(dataset), dataset[0].expected) == (1319, "18")
