"""Tests as cases. A var that only assertions use is what the case expects, so no target is given it."""

import re
from collections import Counter
from typing import Any

from gatewright.core.digest import digest
from gatewright.promptfoo.importing.checks import Spec, as_checks
from gatewright.promptfoo.importing.config import words_in, words_in_tags
from gatewright.promptfoo.importing.tests import Test
from gatewright.promptfoo.target import OUTPUT, PREFIX, SUFFIX

_ID_CHARS, _SLUG_CHARS = 8, 60


def as_case(
    test: Test, specs: list[Spec], target_words: set[str], hidden: set[str] | None, *, plain: bool
) -> dict[str, Any]:
    """A var is input if a target mentions it. Code may use any, so it gets all but those in `hidden`."""
    extras = {
        PREFIX: test.option("prefix"),
        SUFFIX: test.option("suffix"),
        OUTPUT: test.settings.get("providerOutput"),
    }
    extras = {key: value for key, value in extras.items() if value not in (None, "")}
    words = target_words | words_in_tags([extras.get(PREFIX), extras.get(SUFFIX)]) if extras else target_words
    sent = {
        name: value
        for name, value in test.vars.items()
        if words_in(name) <= words or (hidden is not None and name not in hidden)
    }
    kept = {name: value for name, value in test.vars.items() if name not in sent}
    texts = {
        name: f"{'input' if name in sent else 'metadata.vars'}.{name}"
        for name, value in test.vars.items()
        if value and isinstance(value, str)
    }
    described = {"description": test.settings["description"]} if "description" in test.settings else {}
    return {
        "id": "",
        "input": sent | extras,
        "metadata": test.metadata | described | ({"vars": kept} if kept else {}),
        "checks": as_checks(specs, texts if plain and isinstance(extras.get(OUTPUT, ""), str) else None),
    }


def name_cases(cases: list[dict[str, Any]]) -> None:
    """By description, or by input, so that importing a changed config keeps the ids."""
    seen: Counter[str] = Counter()
    for case in cases:
        name = slug(case["metadata"].get("description", "")) or digest(case["input"])[:_ID_CHARS]
        seen[name] += 1
        case["id"] = name if seen[name] == 1 else f"{name}.{seen[name]}"


def shared_checks(cases: list[dict[str, Any]]) -> list[Spec]:
    """Moves the checks that every case starts with, such as those of `defaultTest`, to the suite."""
    shared = []
    for column in zip(*(case["checks"] for case in cases), strict=False):
        if any(check != column[0] for check in column):
            break
        shared.append(column[0])
    for case in cases:
        case["checks"] = case["checks"][len(shared) :]
    return shared


def slug(text: Any) -> str:
    return re.sub(r"\W+", "-", str(text).lower()).strip("-")[:_SLUG_CHARS]
