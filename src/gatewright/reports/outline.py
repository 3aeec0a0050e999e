"""What every view of a run says. The views only choose how much of it, and lay it out."""

from typing import TYPE_CHECKING

from gatewright.core.answer import Barrier
from gatewright.core.numbers import confidence, count, dollars, duration, points, share
from gatewright.core.result import Arm, Comparison, Result, Slice
from gatewright.core.text import shortened
from gatewright.core.trial import BASELINE
from gatewright.reports import tables
from gatewright.reports.captures import Captures
from gatewright.reports.escaping import is_web_address
from gatewright.reports.evidence import banner_of
from gatewright.reports.highlights import Highlights
from gatewright.reports.measures import measures_table
from gatewright.reports.ranking import ranking_table
from gatewright.reports.tables import Table

if TYPE_CHECKING:
    from gatewright.reports.load_tables import LoadOutline

MAX_SENTENCE = 2000

_BARRIERS: dict[Barrier, str] = {
    "enforced": "marked effects, unlisted hosts and subprocesses are blocked",
    "cooperative": "it relies on the app to mark or skip its effects",
    "none": "Gatewright blocks nothing",
}
_BROWSER_BARRIER = "the browser's writes are held, unless the suite allows them"
_NOTHING = Table("", (), (), 0)


class Outline:
    """All of it is plain text that may come from users: each view escapes it.

    `arms` are the two that the verdict is about. Other candidates are in the `ranking`.
    """

    def __init__(
        self, result: Result, highlights: Highlights | None = None, captures: Captures | None = None
    ) -> None:
        self.result, self.captures = result, captures
        self.banner = banner_of(result)
        self.highlights = highlights or Highlights(result)
        self.tone = tables.tone_of(result)
        reasons = [shortened(reason, MAX_SENTENCE) for reason in result.reasons]
        self.why, self.other_reasons = "".join(reasons[:1]), reasons[1:]
        self.load = _load_outline(result)
        if self.load and self.load.trend:
            self.other_reasons.append(self.load.trend)
        self.notes = [shortened(note, MAX_SENTENCE) for note in result.notes]
        compared = (BASELINE, result.candidate_arm)
        self.arms = {name: result.arms[name] for name in compared if name in result.arms}
        self.ranking = ranking_table(result)
        self.estimates = tables.estimates_table(result.estimates)
        self.labels = tables.labels_table(self.arms)
        self.unstable = tables.unstable_table(result.distinct_arms)
        self.gates = tables.gates_table(result.gates)
        self.figures = _NOTHING if result.load else measures_table(self.arms)
        self.checks = tables.checks_table(self.arms)
        self.routes = tables.routes_table(result.comparison) if result.comparison else _NOTHING
        self.failures = tables.problems_table("Failures", result.failures)
        self.missing = tables.problems_table("Missing evidence", result.missing_evidence)
        self.exports = tables.exports_table(result.exports)

    @property
    def change(self) -> str:
        """The paired difference with its interval, if there is one."""
        quality = self.result.comparison and self.result.comparison.quality
        if not quality:
            return ""
        return f"Quality {points(quality.delta)} points ({self.interval})"

    @property
    def interval(self) -> str:
        quality = self.result.comparison and self.result.comparison.quality
        if not quality:
            return ""
        return f"{confidence(2 * quality.level)} interval {tables.bounds(quality)}"

    @property
    def pairing(self) -> str:
        return _pairing(self.result.comparison) if self.result.comparison else ""

    @property
    def evidence(self) -> str:
        """The cases behind the change, and the change too where the reasons are about something else."""
        comparison = self.result.comparison
        if not comparison:
            return ""
        explained = self.result.verdict and comparison.decided_by != "gate"
        return f"{self.pairing}." if explained or not self.change else f"{self.change}, with {self.pairing}."

    @property
    def warning(self) -> str:
        """That the candidate had a try at the test split before, which weakens whatever this one shows."""
        use = self.result.test_split
        if not (use and use.earlier_uses):
            return ""
        whose = "A candidate in this run" if len(self.result.ranking) > 1 else "This candidate"
        return (
            f"{whose} has used the test split {count(use.earlier_uses, 'time')} before, so the result may "
            f"flatter it. Reason given: {shortened(use.reason or 'none', MAX_SENTENCE)}"
        )

    @property
    def test_split(self) -> str:
        use = self.result.test_split
        if not use:
            return ""
        earlier = f"{count(use.earlier_uses_by_any, 'earlier use')} by any candidate"
        return f"Test split: version {use.dataset_version}, with {earlier}, recorded in {use.kept_in}."

    @property
    def barrier(self) -> str:
        """How far each arm was kept from having side effects."""
        levels = {name: _barrier(arm) for name, arm in self.result.distinct_arms.items()}
        distinct = set(levels.values())
        said = [f"{name} {level}" for name, level in levels.items()] if len(distinct) > 1 else distinct
        return f"Side-effect barrier: {'; '.join(said)}." if said else ""

    @property
    def cases(self) -> Table:
        """The cases to look at first."""
        comparison = self.result.comparison
        return tables.worse_table(comparison) if comparison else tables.not_accepted_table(self.highlights)

    @property
    def slices(self) -> list[Slice]:
        """Flagged ones first."""
        slices = self.result.comparison.slices if self.result.comparison else []
        return sorted(slices, key=lambda part: not part.flagged)

    @property
    def links(self) -> dict[str, str]:
        """Where else the run can be seen. Only a web address is a link."""
        urls = {"Langfuse": self.result.langfuse_url}
        for export in self.result.exports:
            if export.url not in urls.values():
                urls[export.destination] = export.url
        return {name: url for name, url in urls.items() if url and is_web_address(url)}

    @property
    def provenance(self) -> dict[str, str]:
        result, dataset = self.result, self.result.dataset
        facts = {
            "Run": result.run_id,
            "Status": f"{result.status}, exit code {result.exit_code:d}",
            "Started": result.started_at,
            "Took": duration(result.duration_s * 1000) if result.duration_s else None,
            "Lane": result.lane,
            "Dataset": dataset.digest and f"{count(dataset.cases, 'case')}, digest {dataset.digest[:12]}",
            "Spent": None if result.spent_usd is None else dollars(result.spent_usd),
            "Commit": result.git_sha and result.git_sha[:12],
            "Rerun of": result.rerun_of,
        }
        return {name: text for name, text in facts.items() if text}


def _barrier(arm: Arm) -> str:
    in_browser = arm.evidence and arm.barrier == "enforced"
    return f"{arm.barrier} ({_BROWSER_BARRIER if in_browser else _BARRIERS[arm.barrier]})"


def _load_outline(result: Result) -> "LoadOutline | None":
    if not (result.load or result.load_comparison):
        return None
    from gatewright.reports.load_tables import LoadOutline

    return LoadOutline(result)


def _pairing(comparison: Comparison) -> str:
    return (
        f"{share(comparison.paired_cases, comparison.planned_cases)} cases paired: "
        f"{comparison.wins:,} better, {comparison.losses:,} worse, {comparison.ties:,} the same"
    )
