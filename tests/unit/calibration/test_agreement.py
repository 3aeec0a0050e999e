import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from gatewright.stats.agreement import Confusion, agreement

CELLS = {(True, True): "tp", (False, True): "fp", (True, False): "fn", (False, False): "tn"}
labels = st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2, max_size=80)


def of(pairs):
    return agreement([Confusion(**{CELLS[pair]: 1}) for pair in pairs])


def counted(*counts):
    return of([pair for pair, count in zip(CELLS, counts, strict=True) for _ in range(count)])


@given(labels)
def test_the_figures_are_those_of_scikit_learn(pairs):
    human, judge = zip(*pairs, strict=True)
    assume(len(set(human)) == 2 and any(judge))
    found = of(pairs)
    assert found.kappa.value == pytest.approx(metrics.cohen_kappa_score(human, judge))
    assert found.accuracy.value == pytest.approx(metrics.accuracy_score(human, judge))
    assert found.precision.value == pytest.approx(metrics.precision_score(human, judge))
    assert found.f1.value == pytest.approx(metrics.f1_score(human, judge))
    assert found.tpr.value == pytest.approx(metrics.recall_score(human, judge))
    assert found.tnr.value == pytest.approx(metrics.recall_score(human, judge, pos_label=False))


@given(labels)
def test_intervals_hold_their_value_and_ignore_the_order(pairs):
    found = of(pairs)
    assert found == of(pairs[::-1])
    for figure in filter(
        None, (found.accuracy, found.precision, found.tpr, found.tnr, found.f1, found.kappa)
    ):
        assert -1 <= figure.low <= figure.value <= figure.high <= 1


def test_rates_have_wilson_intervals():
    tpr, expected = counted(40, 3, 2, 55).tpr, binomtest(40, 42).proportion_ci(method="wilson")
    assert (tpr.low, tpr.high) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("cells", [(0.48, 0.02, 0.02, 0.48), (0.8, 0.04, 0.06, 0.1)])
def test_the_interval_of_kappa_covers_the_truth_at_30_cases(cells):
    tp, fp, fn, tn = cells
    chance = (tp + fp) * (tp + fn) + (tn + fp) * (tn + fn)
    truth = (tp + tn - chance) / (1 - chance)
    kappas = [counted(*counts).kappa for counts in np.random.default_rng(1).multinomial(30, cells, 200)]
    assert sum(kappa is None or kappa.low <= truth <= kappa.high for kappa in kappas) >= 190


def test_perfect_agreement_on_few_cases_is_not_certain():
    assert counted(5, 0, 0, 5).kappa.low < 0.6 < 0.95 < counted(500, 0, 0, 500).kappa.low


def test_more_answers_to_the_same_cases_add_no_certainty():
    cases = [Confusion(tp=1)] * 9 + [Confusion(tn=1)] * 9 + [Confusion(fp=1)] * 2
    once, tenfold = agreement(cases), agreement([Confusion(*(10 * n for n in case)) for case in cases])
    assert tenfold.accuracy == once.accuracy
    assert tenfold.kappa.low == pytest.approx(once.kappa.low)


def test_one_class_leaves_figures_undefined():
    passes, fails, nothing = counted(9, 0, 0, 0), counted(0, 0, 0, 9), counted(0, 0, 0, 0)
    assert (passes.kappa, passes.tnr) == (None, None)
    assert (fails.kappa, fails.tpr, fails.precision, fails.f1) == (None, None, None, None)
    assert (nothing.accuracy, nothing.counts) == (None, (0, 0, 0, 0))
