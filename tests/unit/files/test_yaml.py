import json
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.core.errors import InputError
from gatewright.files.yaml import load_yaml
from gatewright.files.yaml_syntax import parse


@pytest.fixture(params=["c", "python"])
def load(request, write, monkeypatch):
    if request.param == "python":
        monkeypatch.setitem(sys.modules, "_ruamel_yaml", None)
    return lambda text: load_yaml(write("s.yaml", text))


@pytest.mark.parametrize(
    "text",
    ["no", "on", "007", "12:30", "2031-02-03", "1_000", "0x1F", ".inf", ".nan", "1e999", "a\x85b\u2028c"],
)
def test_text_stays_text(load, text):
    assert load(f"a: {text}\nb: [{text}]").data == {"a": text, "b": [text]}


@pytest.mark.parametrize(
    ("text", "data", "typed"),
    [
        ("1.10", 1.1, "1.10"),
        ("1.5", 1.5, 1.5),
        ("+3", 3, "+3"),
        ("1e3", 1000.0, "1e3"),
        ("True", True, "True"),
        ("false", False, False),
        ("NULL", None, "NULL"),
        ("~", None, None),
        ("", None, None),
        ("'1'", "1", "1"),
        ("!!str 1", "1", "1"),
        ("[1.10, 2, {b: 1.10}]", [1.1, 2, {"b": 1.1}], ["1.10", 2, {"b": 1.1}]),
        (r'"\ud83d\ude00 \ud83d"', "😀 \ufffd", "😀 \ufffd"),
    ],
)
def test_scalars_resolve_and_keep_their_spelling(load, text, data, typed):
    document = load(f"a: {text}")
    assert repr((document.data["a"], document.typed(["a"]))) == repr((data, typed))


def test_keys_are_text(load):
    assert load("1.10: a\ntrue: b").data == {"1.10": "a", "true": "b"}


def test_where_is_the_deepest_line_that_exists(load):
    document = load("name: x\nchecks:\n  - contains\n  - regex: a\n    weight: 2\n")
    assert document.where(["checks"]) == "s.yaml:2"
    assert document.where(["checks", 1, "weight"]) == "s.yaml:5"
    assert document.where(["checks", 1, "absent", 3]) == "s.yaml:4"


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later(load):
    document = load("a: &a {x: 1.10, y: 1}\nb: &b {x: 2, z: 2}\nc:\n  y: 3\n  <<: [*a, *b]")
    assert document.data["c"] == {"x": 1.1, "y": 3, "z": 2}
    assert document.typed(["c", "x"]) == "1.10"


def test_empty_documents_are_harmless(load):
    assert load("# nothing").data is None
    assert load("---\na: 1\n---\n").data == {"a": 1}


LAUGHS = "a0: &a0 [ha]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
ALIAS_CHAIN = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "s.yaml:3: the key 'a' is typed twice, here and on line 1"),
        ("a: {{ input }}", "Quote a value"),
        ("a: {{ input }} please", "Quote a value"),
        ("a: Answer: {{ input }}", "Quote a value"),
        ("a:\n\tb: 1", "Replace the tab"),
        ("a:\xa01\nb: 2", "no-break space"),
        ("a:\n\xa0\xa0b: 2", "no-break space"),
        ("a: 1\n---\nb: 2", "s.yaml:2: a second YAML document"),
        ("a: !!python/name:os.getcwd x", "the tag !!python/name:os.getcwd"),
        (r'a: "\d+"', "single quotes"),
        ("a: 1\nb: \x1b", "s.yaml:2: YAML does not allow the control character U+001B"),
        ("a: &a [*a]", "no finished anchor"),
        ("<<: 1", "merges mappings only"),
        pytest.param(LAUGHS, "aliases expand", id="laughs"),
        pytest.param(ALIAS_CHAIN, "100 levels", id="alias-chain"),
        pytest.param("[" * 200 + "]" * 200, "100 levels", id="nesting"),
    ],
)
def test_errors_name_the_cause(load, text, message):
    with pytest.raises(InputError) as caught:
        load(text)
    assert message in str(caught.value)


@given(
    st.recursive(
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=20), inner),
        max_leaves=10,
    )
)
def test_json_is_yaml(value):
    assert parse(json.dumps(value), "s.yaml").value == value


@given(st.lists(st.sampled_from([*"a1:-?[]{},&*!|>'\"%# \t\n\\", ": ", "- ", "<<", "---"])).map("".join))
def test_any_text_gives_json_data_or_an_input_error(text):
    with suppress(InputError):
        value = parse(text, "s.yaml").value
        assert json.loads(json.dumps(value)) == value
