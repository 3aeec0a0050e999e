import re
from itertools import pairwise

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gatewright.targets import sse
from gatewright.targets.transport import ReplyTooLarge

PIECES = [
    "data",
    "data: ",
    "event: ",
    "id: 1",
    ":",
    " ",
    "\n",
    "\r",
    "\r\n",
    "\n\n",
    "é",
    "😀",
    "\ufeff",
    "\u2028",
]


def parsed(*chunks):
    parser = sse.Parser()
    return [(event.name, event.data) for chunk in chunks for event in parser.feed(chunk)]


def by_the_standard(stream):
    """The WHATWG algorithm, on a whole stream."""
    found, name, data = [], "", ""
    for line in re.split("\r\n|\n|\r", stream.decode("utf-8-sig", "replace"))[:-1]:
        field, _, value = line.partition(":")
        if not line:
            found += [(name or "message", data[:-1])] if data else []
            name = data = ""
        elif field == "event":
            name = value.removeprefix(" ")
        elif field == "data":
            data += value.removeprefix(" ") + "\n"
    return found


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        (b"event: a\ndata: 1\ndata:  2\n\ndata:3\n\n", [("a", "1\n 2"), ("message", "3")]),
        (b"\xef\xbb\xbfdata: a:b\r\r", [("message", "a:b")]),
        (b": heartbeat\n\nevent: lost\n\nretry: 5\ndata\n\n", [("message", "")]),
        ("data: a\u2028b\x0bc\n\n".encode(), [("message", "a\u2028b\x0bc")]),
        (b"data: \xff\n\ndata: cut\n", [("message", "\ufffd")]),
    ],
)
def test_events_follow_the_standard(stream, expected):
    assert parsed(stream) == expected


@given(st.lists(st.sampled_from(PIECES), min_size=10, max_size=60), st.lists(st.integers(0, 150)))
@example(["data: ", "é", "\r\n", "data", "\r\n", "\n"], [9, 9, 10, 15, 16])
def test_any_chunking_gives_the_same_events(pieces, cuts):
    stream = "".join(pieces).encode()
    edges = [0, *sorted(cuts), None]
    expected = by_the_standard(stream)
    assert parsed(*(stream[start:end] for start, end in pairwise(edges))) == expected
    assert parsed(*(bytes([byte]) for byte in stream)) == expected


def test_one_large_event_in_small_pieces():
    assert parsed(b"data: ", *[b"x" * 50] * 100_000, b"\n\n") == [("message", "x" * 5_000_000)]


@pytest.mark.parametrize(
    ("stream", "unfinished"),
    [(b"data: a\n\n", False), (b"data: a\n\n: pi", False), (b"data: a\n", True), (b"data: a\n\nda", True)],
)
def test_an_unfinished_event_is_noticed(stream, unfinished):
    parser = sse.Parser()
    parser.feed(stream)
    assert parser.unfinished is unfinished


@pytest.mark.parametrize(
    "stream", [b"x" * 101, b"data: x\n" * 20, b"data: x\n" * 20 + b"\n", b"data: x\n\n" * 200]
)
def test_limits(stream, monkeypatch):
    monkeypatch.setattr(sse, "MAX_ANSWER_BYTES", 100)
    monkeypatch.setattr(sse, "MAX_STREAM_BYTES", 1000)
    with pytest.raises(ReplyTooLarge):
        parsed(stream)
