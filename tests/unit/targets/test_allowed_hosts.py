import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.targets.python.hosts import AllowedHost, canonical


@pytest.mark.parametrize(
    ("entry", "host", "port", "covered"),
    [
        ("API.example.com.", "api.example.com", 443, True),
        ("example.com", "api.example.com", 443, False),
        ("example.com:443", "example.com", 80, False),
        ("*.example.com", "a.b.example.com", 443, True),
        ("*.example.com", "example.com", 443, False),
        ("*.example.com", "badexample.com", 443, False),
        ("bücher.example", b"xn--bcher-kva.example", 443, True),
        ("[::1]:80", "0:0:0:0:0:0:0:1", 80, True),
        ("127.0.0.1", "::ffff:127.0.0.1", 80, True),
    ],
)
def test_what_an_entry_covers(entry, host, port, covered):
    assert AllowedHost.parse(entry).covers(canonical(host), port) is covered


@pytest.mark.parametrize(
    "entry", ["", "*", "a.*.com", "a b", "a:0", "a:70000", "[x]", "http://a", "10.0.0.0/8"]
)
def test_what_is_no_entry(entry):
    assert AllowedHost.parse(entry) is None


@given(st.ip_addresses(), st.ip_addresses())
def test_an_address_covers_itself_alone(one, other):
    entry = AllowedHost.parse(one.exploded)
    assert entry.covers(canonical(str(one)), 80)
    assert entry.covers(canonical(str(other)), 80) == (canonical(str(one)) == canonical(str(other)))
