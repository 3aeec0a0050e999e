import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.review.edits import edit_distance, text_hash


@pytest.mark.parametrize(
    ("before", "after", "distance"),
    [
        ("", "", 0),
        ("", "abc", 1),
        ("kitten", "sitting", 3 / 7),
        ("caf\u00e9", "cafe\u0301", 0),
        ("cafe\u0301", "cafe", 1 / 4),
        ("好的😀", "好的😢", 1 / 3),
        ("a\nb", "a\r\nb", 0),
        ({"a": 1}, '{"a": 2}', 1 / 8),
    ],
)
def test_the_distance_is_levenshteins_over_the_longer_length(before, after, distance):
    assert edit_distance(before, after) == pytest.approx(distance)


@given(st.text(max_size=30), st.text(max_size=30))
def test_it_is_symmetric_within_0_and_1_and_0_just_when_the_hashes_agree(one, other):
    distance = edit_distance(one, other)
    assert 0 <= distance == edit_distance(other, one) <= 1
    assert (distance == 0) == (text_hash(one) == text_hash(other))
