from pathlib import Path

import jmespath
from hypothesis import given
from hypothesis import strategies as st

from gatewright.suite.section import Section
from gatewright.targets.apps.reading import Expression, paths_in

DATA = st.recursive(
    st.sampled_from([0, False, "", "text"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["a", "b1", "0", "x-y"]), inner)
    ),
    max_leaves=8,
)


def expression(text):
    return Expression(Section.of(text, "suite", Path()))


@given(DATA, st.lists(st.sampled_from([".a", ".b1", "[0]", "[1]"]), max_size=3))
def test_a_plain_path_finds_what_jmespath_finds(data, steps):
    path = "event" + "".join(steps)
    for seen in ({"event": data}, {"other": data}):
        assert expression(path).find(seen) == jmespath.search(path, seen)


@given(DATA)
def test_every_suggested_path_finds_something(data):
    for path in paths_in([data]).split(", "):
        assert expression(path).find(data) is not None


def test_an_expression_finds_nothing_in_an_event_that_it_was_not_written_for():
    for text in (
        "join('', answer.parts)",
        "{name: thinking.tool}",
        "message.kind == 'final' && message.text",
    ):
        assert expression(text).find({"message": {"kind": "other", "text": "no"}}) is None
