"""Sample runs for whatever shows them: the figures are plain sums, and a test picks the verdict."""

from statistics import fmean

from gatewright.core.answer import ToolCall
from gatewright.core.case import Case
from gatewright.core.failure import Category
from gatewright.core.figures import Difference
from gatewright.core.record import RunRecord
from gatewright.core.result import (
    Arm,
    CaseChange,
    CheckSummary,
    Comparison,
    DatasetSummary,
    ExitCode,
    Gate,
    Interval,
    Margins,
    Problem,
    Result,
    Route,
    Slice,
    Status,
    Verdict,
)
from gatewright.core.trial import BASELINE, CANDIDATE, Attempt, Trial

HOSTILE = (
    "::error::x ##[error]y ##vso[task.complete] </script><script>document.title='run'</script><!-- "
    "</td><b>hi</b> <img src=x> ]]> &amp; @someone #12 https://example.com www.example.com a@example.com "
    "![i](x.png) [red] a|b a\\|b `tick` ``` **bold** _it_ :tada: =2*21 {{ 2+2 }} \"'\n"
    "# heading\n```\n\x00\x1b[31m\r\x85\u2028\u202e\uffff end"
)


def trial(case_id, arm, quality, output=None, check="correct", **fields):
    """A trial with one check; a `quality` of None is missing evidence."""
    passed = None if quality is None else quality == 1
    scored = {"scores": {check: quality}, "passed": {check: passed}, "quality": quality, "accepted": passed}
    return Trial(case_id=case_id, arm=arm, output=output, **scored, **fields)


def pair(case_id, before, after, answers=("the old answer", "the new answer"), **case_fields):
    case = Case(case_id, **{"input": f"Question {case_id}", **case_fields})
    return case, [trial(case_id, BASELINE, before, answers[0]), trial(case_id, CANDIDATE, after, answers[1])]


def alone(case_id, quality, **trial_fields):
    return Case(case_id, f"Question {case_id}"), [
        trial(case_id, CANDIDATE, quality, "An answer", **trial_fields)
    ]


def gate(name="completion", value=1.0, passed=True, **fields):
    return Gate(
        name=name, value=value, passed=passed, **{"threshold": 0.95, "known": 20, "total": 20, **fields}
    )


def record(cases=(), *, label="app.py:answer", **result_fields):
    """HOLD with a baseline and PASS without one, unless `result_fields` say otherwise."""
    trials = [one for _, own in cases for one in own]
    names = dict.fromkeys(one.arm for one in trials)
    fields = {
        "status": Status.COMPLETE,
        "verdict": Verdict.HOLD if BASELINE in names else None,
        "exit_code": ExitCode.OK,
        "reasons": ["The sentence on why."],
        "arms": {name: _arm(label, [one for one in trials if one.arm == name]) for name in names},
        "comparison": _comparison(cases) if BASELINE in names else None,
        "gates": [gate()] if cases else [],
        "run_id": "run-1",
        "name": "support-bot",
        "started_at": "2027-01-02T10:00:00Z",
        "dataset": DatasetSummary(digest="d" * 64, cases=len(cases)),
    }
    return RunRecord(Result(**fields | result_fields), {"suite": label}, lambda: iter(cases))


def invalid_record(reason="gatewright.yaml:3: unknown key 'cheks'\n  Did you mean 'checks'?"):
    return record(status=Status.INVALID, exit_code=ExitCode.INVALID, reasons=[reason])


def record_of_text(text, *, baseline=True):
    """A rejected run with `text` in every field that users or models can fill."""
    attempt = Attempt(provider=text, model=text, error=text)
    extras = {
        "check": text,
        "notes": {text: text},
        "tools": (text,),
        "tool_calls": (ToolCall(text, {text: text}),),
        "context": (text,),
        "reasoning": text,
        "served_model": text,
        "attempts": (attempt, attempt),
    }
    before = trial(text, BASELINE, 1.0, text, **extras)
    after = trial(text, CANDIDATE, 0.0, text, error=text, error_category=Category.TRUNCATED, **extras)
    problem = Problem(arm=CANDIDATE, category="truncated", count=1, message=text, case_ids=[text])
    made = record(
        [(Case(text, text, text, metadata={text: text}), [before, after] if baseline else [after])],
        label=text,
        verdict=Verdict.REJECT if baseline else None,
        exit_code=ExitCode.REJECTED,
        gates=[gate(text, 0.0, False)],
        failures=[problem],
        missing_evidence=[problem],
        reasons=[text, text],
        notes=[text],
        **dict.fromkeys(["name", "run_id", "rerun_of", "lane", "git_sha", "job_url", "langfuse_url"], text),
    )
    if comparison := made.result.comparison:
        comparison.slices = [Slice(key=text, value=text, cases=1, quality=comparison.quality, flagged=True)]
    return made


def _arm(label, trials):
    known = [one for one in trials if one.quality is not None]
    accepted = sum(one.accepted for one in known)
    quality = fmean(one.quality for one in known) if known else None
    counts = {"planned": len(trials), "scored": len(known)}
    return Arm(
        label=label,
        digest="a" * 64,
        completed=len(known),
        accepted=accepted,
        quality=quality,
        accepted_rate=Interval(accepted / len(known), 0.0, 1.0) if known else None,
        checks={name: CheckSummary(passed=accepted, mean=quality, **counts) for name in trials[0].scores},
        cost_usd=None,
        cost_per_accepted_usd=None,
        latency_ms=None,
        **counts,
    )


def _comparison(cases):
    means = [(case.id, _mean(trials, BASELINE), _mean(trials, CANDIDATE)) for case, trials in cases]
    changes = [CaseChange(*row) for row in means if None not in row]
    worse = [change for change in changes if change.candidate < change.baseline]
    wins = sum(change.candidate > change.baseline for change in changes)
    delta = fmean(change.candidate - change.baseline for change in changes) if changes else None
    quality = None if delta is None else Difference(delta, max(delta - 0.1, -1), min(delta + 0.1, 1))
    low = quality and quality.low
    return Comparison(
        paired_cases=len(changes),
        planned_cases=len(cases),
        quality=quality,
        wins=wins,
        losses=len(worse),
        ties=len(changes) - wins - len(worse),
        margins=Margins(-0.02, -0.02, 0.05),
        routes=[Route(name="quality", estimate=delta, bound=low, needed=0.05, level=0.025, proven=False)],
        worse=sorted(worse, key=lambda change: change.candidate - change.baseline)[:20],
    )


def _mean(trials, arm):
    known = [one.quality for one in trials if one.arm == arm and one.quality is not None]
    return fmean(known) if known else None
