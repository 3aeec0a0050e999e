from threading import Event

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gatewright.web import background
from gatewright.web.background import Background
from gatewright.web.pages.keys import reason_keys


@given(st.lists(st.text("aeRt01_é語", min_size=1, max_size=5), min_size=1, max_size=30, unique=True))
@example([f"r{at}" for at in range(30)])
def test_every_reason_has_a_key_of_its_own(reasons):
    keys = set(reason_keys(reasons).values())
    assert len(keys) == len(reasons)
    assert keys.isdisjoint("aersnljk012")


def test_older_figures_stand_in_until_the_new_ones_are_ready():
    figures, go = Background(patience=60), Event()
    assert figures.get("run", lambda: "old", 1) == ("old", True)
    figures.patience = 0
    assert figures.get("run", lambda: go.wait(60) and "new", 2) == ("old", False)
    go.set()
    figures.patience = 60
    assert figures.get("run", lambda: "again", 2) == ("new", True)


def test_neither_a_failure_nor_an_old_result_is_kept(monkeypatch):
    figures = Background(patience=60)
    with pytest.raises(ZeroDivisionError):
        figures.get("run", lambda: 1 / 0)
    assert figures.get("run", lambda: "first") == ("first", True)
    monkeypatch.setattr(background, "KEPT_SECONDS", -1)
    assert figures.get("run", lambda: "second") == ("second", True)
