"""Seeded properties of path patterns, build order and slugs."""

import json
import unicodedata
from random import Random

import pytest

from gatewright.ci.docs.page import slugs
from gatewright.ci.paths import matches
from gatewright.ci.pipeline import Pipeline
from gatewright.core.errors import InputError

PARTS = ["a", "ab", "a b", "é", "x.md", "-v", 'q"', "new\nline", "日本", "[id]", ".hidden"]


@pytest.mark.parametrize("seed", range(5))
def test_a_folder_holds_just_what_is_below_it_however_it_is_written(seed):
    random = Random(seed)
    for _ in range(300):
        name, folder = (random.choices(PARTS, k=random.randint(1, most)) for most in (4, 2))
        folder = random.choice([folder, name[: len(folder)]])
        pattern = random.choice(["", "./", "/"]) + "/".join(folder) + random.choice(["", "/"])
        pattern = unicodedata.normalize(random.choice(["NFC", "NFD"]), pattern)
        assert matches("/".join(name), [pattern]) == (name[: len(folder)] == folder), (name, pattern)


def pipeline_of(needs, folder):
    services = {name: {"paths": [name], "needs": needed} for name, needed in needs.items()}
    (file := folder / "gatewright.ci.yaml").write_text(json.dumps({"services": services}))
    return Pipeline.load(file)


@pytest.mark.parametrize("seed", range(10))
def test_needs_come_first_and_a_change_reaches_just_its_dependents(seed, tmp_path):
    random, needs, below = Random(seed), {}, {}
    for name in random.sample([f"s{number}" for number in range(12)], 12):
        needs[name] = random.sample(list(needs), min(len(needs), random.randint(0, 2)))
        below[name] = {name}.union(*(below[need] for need in needs[name]))
    pipeline = pipeline_of(dict(sorted(needs.items())), tmp_path)
    for name in needs:
        built, reached = pipeline.in_build_order([name]), pipeline.with_dependents([name])
        assert sorted(built) == sorted(below[name])
        assert sorted(reached) == sorted(other for other in needs if name in below[other])
        for order in (built, reached):
            assert all(below[each].isdisjoint(order[at + 1 :]) for at, each in enumerate(order))

    top = max(needs, key=lambda name: len(below[name]))
    needs[random.choice(sorted(below[top]))].append(top)
    with pytest.raises(InputError, match="need each other"):
        pipeline_of(needs, tmp_path)


@pytest.mark.parametrize("seed", range(5))
def test_every_heading_has_a_slug_of_its_own_which_later_ones_leave_alone(seed):
    random = Random(seed)
    headings = ["".join(random.choices("aA1 -_.!É🎉", k=random.randint(0, 3))) for _ in range(200)]
    made = slugs(headings)
    assert len(set(made)) == len(headings)
    assert set("".join(made)) <= set("a-_é0123456789")
    assert slugs(headings[:100]) == made[:100]
    assert slugs(made) == made
