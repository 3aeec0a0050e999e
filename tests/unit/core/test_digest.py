import json

from hypothesis import given
from hypothesis import strategies as st

from gatewright.core.digest import digest, digest_of_set
from gatewright.core.text import json_line, well_formed

json_data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=4),
    max_leaves=10,
)


def with_reversed_keys(value):
    if isinstance(value, dict):
        return {key: with_reversed_keys(value[key]) for key in reversed(value)}
    return [with_reversed_keys(item) for item in value] if isinstance(value, list) else value


@given(json_data)
def test_a_digest_ignores_the_order_of_keys(value):
    assert digest(with_reversed_keys(value)) == digest(value)


@given(json_data, json_data)
def test_a_digest_tells_different_data_apart(left, right):
    same = json.dumps(left, sort_keys=True) == json.dumps(right, sort_keys=True)
    assert (digest(left) == digest(right)) == same


@given(st.lists(st.text().map(digest)), st.randoms())
def test_a_set_digest_ignores_order(members, random):
    assert digest_of_set(random.sample(members, len(members))) == digest_of_set(members)


@given(st.text(st.characters() | st.sampled_from("\u2028\u2029\x85\x00\ud800\x1c")))
def test_any_text_is_one_line_of_json(text):
    (line,) = json_line(well_formed(text)).decode().splitlines()
    assert json.loads(line) == well_formed(text)
