import json

import pytest

from gatewright.core.errors import InputError
from gatewright.files.lock import Lock


def test_entries_are_sorted_and_other_sections_kept(tmp_path):
    lock = Lock.beside(tmp_path)
    assert lock.get("judges", "a") is None
    lock.put("judges", "a", {"trust": "TRUST"})
    lock.put("datasets", "é.csv", {"version": 1, "cases": 2})
    whole = {
        "datasets": {"é.csv": {"cases": 2, "version": 1}},
        "format": 1,
        "judges": {"a": {"trust": "TRUST"}},
    }
    assert lock.path.read_text() == json.dumps(whole, indent=2, ensure_ascii=False) + "\n"
    assert lock.get("judges", "a") == {"trust": "TRUST"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n<<<<<<< HEAD\n"format": 1\n=======\n', "lock:2: the lock file has a merge conflict"),
        ("", "damaged"),
        ("[]", "damaged"),
        ('{"format": 1} {}', "damaged"),
        ('{"format": 1, "judges": {"a": {}, "a": {}}}', "occurs twice"),
        ('{"format": 1, "judges": {"a": 3}}', "damaged"),
        ('{"format": 2, "judges": []}', "Upgrade"),
    ],
)
def test_a_lock_that_cannot_be_read_is_neither_empty_nor_overwritten(write, text, message):
    lock = Lock(write("gatewright.lock", text))
    with pytest.raises(InputError, match=message):
        lock.get("datasets", "a")
    with pytest.raises(InputError, match=message):
        lock.put("datasets", "a", {})
    assert lock.path.read_text() == text
