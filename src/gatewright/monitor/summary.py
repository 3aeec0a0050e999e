"""A round in words, for the terminal."""

from collections.abc import Iterator

from gatewright.core.numbers import count, dollars
from gatewright.monitor.rounds import Round
from gatewright.monitor.status import Status

STANDINGS = {"breach": "BREACH", "unsure": "unsure", "too_few": "too few", "met": "met"}
OUTCOMES = {"breach": "In breach", "insufficient": "Too little evidence", "met": "Objectives met"}


def round_lines(done: Round) -> Iterator[str]:
    status, gathered = done.status, done.gathered
    outcome = "insufficient" if status.outcome == "met" and done.exit_code else status.outcome
    taken = f"{gathered.new:,} new, {gathered.repeated:,} seen before"
    records = f"{count(status.records, 'record')} in {status.window}"
    yield f"{OUTCOMES[outcome]}: {status.suite}, {records} ({taken})."
    for finding in status.findings:
        yield f"  {STANDINGS[finding.standing]:<8}{finding.sentence}"
    yield from remarks(status)
    yield from gathered.problems
    for alert in done.alerts:
        yield f"Alert: {alert.lines[0]}."


def remarks(status: Status) -> Iterator[str]:
    if judge := status.judge:
        spent = f"{dollars(judge.spent_today_usd)} of {dollars(judge.daily_budget_usd)} spent today"
        yield f"Judge: {spent}, {judge.waiting:,} waiting, {judge.given_up:,} given up."
        if judge.outside_sample:
            yield f"Outside its sample it passed {judge.passed_outside_sample:,} of {judge.outside_sample:,}."
    if status.unqueued:
        yield f"The review queue was full for {count(status.unqueued, 'record')}."
    yield from status.notes
