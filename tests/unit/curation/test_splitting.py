from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.core.errors import InputError
from gatewright.curation.freezing import contamination
from gatewright.curation.splitting import assign, shares_of
from gatewright.datasets import dataset_from

FORMS = ["Where is parcel {}?", "WHERE is parcel {}", "Where is pracel {}?"]
SHARES = st.sampled_from([shares_of(), shares_of(0.2, 0.2), shares_of(0.1, 0), shares_of(0.5, 0.5)])
CASES = st.lists(
    st.tuples(st.integers(0, 25), st.sampled_from(FORMS), st.sampled_from("abc")), min_size=2, max_size=50
).map(
    lambda drawn: [
        {"id": f"c{at}", "input": form.format(number), "topic": topic, "number": number}
        for at, (number, form, topic) in enumerate(drawn)
    ]
)


def split(rows, shares=None, by=("topic",), seed=0):
    new = assign(dataset_from(rows), shares or shares_of(), by, seed).new
    return [row | {"split": new[at]} if at in new else row for at, row in enumerate(rows)]


def distinct(topics):
    return [{"id": f"c{at}", "input": f"Order {at}", "topic": topic} for at, topic in enumerate(topics)]


@given(CASES, SHARES, st.integers(0, 9))
def test_added_cases_move_no_old_one_and_duplicates_stay_together(rows, shares, seed):
    old = split(rows[: len(rows) // 2], shares)
    grown = split(old + rows[len(old) :], shares, seed=seed)
    assert grown[: len(old)] == old
    assert len({(row["number"], row["split"]) for row in grown}) == len({row["number"] for row in grown})
    assert {row["split"] for row in grown} <= set(shares)
    assert contamination(dataset_from(grown)) == []


@given(CASES, st.randoms(use_true_random=False))
def test_the_order_of_the_file_decides_nothing(rows, random):
    shuffled = random.sample(rows, len(rows))
    assert sorted(split(shuffled), key=str) == sorted(split(rows), key=str)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8), SHARES)
def test_each_stratum_gets_its_shares_to_within_a_case(sizes, shares):
    rows = split(distinct([topic for topic, size in enumerate(sizes) for _ in range(size)]), shares)
    counts = Counter((row["topic"], row["split"]) for row in rows)
    for name, share in shares.items():
        assert all(abs(counts[topic, name] - share * size) < 1 for topic, size in enumerate(sizes))
        assert abs(sum(row["split"] == name for row in rows) - share * len(rows)) < 2


def test_strata_of_one_case_still_fill_every_split():
    assert Counter(row["split"] for row in split(distinct(range(100)))) == {
        "train": 20,
        "dev": 40,
        "test": 40,
    }


def test_new_cases_make_up_for_a_short_split():
    rows = distinct("a" * 50)
    rows[:20] = [row | {"split": "dev"} for row in rows[:20]]
    assert Counter(row["split"] for row in split(rows)) == {"train": 10, "dev": 20, "test": 20}


def test_the_seed_changes_the_split():
    assert split(distinct("a" * 30), seed=1) != split(distinct("a" * 30), seed=2)


def test_categories_stratify_by_default():
    rows = [row | {"ticket": row["id"], "source": "mail"} for row in distinct("ab" * 15)]
    assert assign(dataset_from(rows), shares_of()).by == ["topic"]


def test_an_unknown_key_is_refused():
    with pytest.raises(InputError, match="Did you mean 'topic'"):
        split(distinct("ab"), by=["topik"])


@pytest.mark.parametrize("shares", [(20, None), (-0.1, None), (0.7, 0.7), (float("nan"), None)])
def test_impossible_shares_are_refused(shares):
    with pytest.raises(InputError, match="share"):
        shares_of(*shares)
