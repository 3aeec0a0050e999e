"""What the views say of rankings, estimates and uses of the test split."""

import json
from itertools import pairwise

import pytest

from gatewright.core.result import Estimate, SplitUse
from gatewright.reports import summary_lines, write_artifacts
from gatewright.reports.ranking import Plot
from tests.support.contests import Run, scoring
from tests.support.records import record


@pytest.fixture
def views(tmp_path):
    def written(run, *more):
        highlights = write_artifacts(run, tmp_path)
        terminal = "\n".join(summary_lines(run.result, colour=False, highlights=highlights))
        return [terminal, *((tmp_path / name).read_text() for name in ("report.md", "report.html", *more))]

    return written


def several(**costs):
    return Run(
        {name: scoring(10 + 4 * at, cost_usd=cost) for at, (name, cost) in enumerate(costs.items())}
    ).record()


def test_every_view_ranks_the_candidates(views, tmp_path):
    for view in views(several(baseline=0.01, Small=0.01, bigOne=0.01)):
        ranking = view[view.index("Ranking") :]
        assert ranking.index("bigOne") < ranking.index("Small")
        assert "97.5% interval" in view
    assert list(json.loads((tmp_path / "result.json").read_text())["arms"]) == [
        "baseline",
        "Small",
        "bigOne",
        "candidate",
    ]


def test_quoted_cases_are_the_chosen_candidates(views):
    arms = {
        "baseline": scoring(18, output="old"),
        "poor": scoring(1, output="nonsense"),
        "fair": scoring(17, output="near"),
    }
    markdown = views(Run(arms).record())[1]
    assert "Candidate:\n```text\nnear" in markdown
    assert "nonsense" not in markdown


def test_the_plot_keeps_an_unknown_cost_off_the_axis():
    plot = Plot(several(baseline=0.02, free=0.0, secret=None).result)
    secret, free, baseline = plot.points
    assert free.x < baseline.x <= plot.cost_ticks[-1][0] < plot.unknown_from < secret.x
    assert secret.span[0] < secret.y < secret.span[1] < baseline.y == plot.baseline_y


def test_the_plot_keeps_names_apart_and_survives_no_scores():
    same = Plot(Run(dict.fromkeys(["baseline", "a", "b"], scoring(20, cost_usd=0.0))).record().result)
    assert all(below.name_y - above.name_y >= 12 for above, below in pairwise(same.points))
    assert Plot(Run(dict.fromkeys(["baseline", "a", "b"], (None,))).record().result).points == []


def test_unstable_cases_and_labels_are_in_every_view(views):
    kind = {"labels": {"score": "kind"}}
    for view in views(Run({"candidate": [(kind, kind), (kind, 0)]}).record()):
        assert "c001 (0, 1)" in view
        assert "score: kind" in view


@pytest.mark.parametrize("earlier", [0, 2])
def test_only_a_repeated_use_of_the_test_split_warns(views, earlier):
    use = SplitUse(
        dataset_version=3, earlier_uses=earlier, earlier_uses_by_any=4, reason="an outage", kept_in="git"
    )
    for view in views(record(test_split=use), "junit.xml"):
        assert ("2 times before, so the result may flatter it. Reason given: an outage" in view) is bool(
            earlier
        )


def test_the_static_lane_is_valid_and_shows_its_estimates(views):
    costs = {"cost_usd": 0.5, "max_cost_usd": None, "budget_usd": 2.0}
    estimate = Estimate(lane="smoke", cases=20, calls=40, judge_calls=0, detectable_change=0.48, **costs)
    *shown, junit = views(record(lane="static", estimates=[estimate]), "junit.xml")
    assert "VALID: " in junit
    for view in shown:
        assert "PASS" not in view
        assert all(text in view for text in ("VALID", "$0.50", "unknown", "$2.00", "48.0 points"))
