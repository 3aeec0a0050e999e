"""Load runs made of given requests, and decided by the real policy."""

from msgspec.structs import asdict, replace

from gatewright.core.case import Case
from gatewright.core.failure import Category
from gatewright.core.record import RunRecord
from gatewright.core.result import DatasetSummary, Result, Status
from gatewright.core.trial import BASELINE, CANDIDATE, LoadMark
from gatewright.policy import (
    ArmPlan,
    Evidence,
    Limit,
    LoadEvidence,
    PhasePlan,
    PhaseRun,
    Rules,
    compare_loads,
    decide_load,
)
from tests.support.evidence import trial

PHASE_SECONDS = 10


def ok(ms=100, **fields):
    return {"latency_ms": ms, "first_byte_ms": ms / 2, **fields}


def failed(ms=5, status="error"):
    category = Category.APP_TIMEOUT if status == "timeout" else Category.APP_ERROR
    return {"score": 0, "status": status, "error_category": category, "error": status, "latency_ms": ms}


def phase(name, requests, *, level=1, kind="concurrency", gates=None, checks=None, bottleneck=None):
    """`requests` is None for a phase that never started. Each may name its `case`, and give a `mark`."""
    return PhasePlan(name, kind, level, gates or {}, checks or {}), requests, bottleneck


def load_record(*phases, rules=None, status=Status.COMPLETE, app_tools=None, shuffle=list, critical=()):
    """Each phase lasts `PHASE_SECONDS`, over which its requests are spread."""
    evidence = LoadEvidence(ArmPlan("app", "digest"), [plan for plan, *_ in phases])
    runs, cases = {}, {}
    for number, (plan, requests, bottleneck) in enumerate(phases):
        start = number * PHASE_SECONDS
        if requests is not None:
            runs[plan.name] = PhaseRun(start, start + PHASE_SECONDS, int(plan.level), 1.0, bottleneck)
        for at, request in enumerate(requests or ()):
            fields = dict(request)
            case_id, sent_s = fields.pop("case", f"c{at}"), start + PHASE_SECONDS * at / len(requests)
            mark = LoadMark(sent_s=sent_s, lag_ms=0, in_flight=int(plan.level), **fields.pop("mark", {}))
            own = cases.setdefault(case_id, [])
            own.append(trial(case_id, CANDIDATE, fields | {"phase": plan.name, "load": mark}, len(own)))
    trials = [one for own in cases.values() for one in own]
    for one in shuffle(trials):
        evidence.add(one, critical=one.case_id in critical)
    expected = {tool for one in trials for tool in one.load.expected_tools or ()}
    decision = decide_load(
        evidence, rules or Rules(), status, runs, app_tools=app_tools, expected_tools=expected
    )
    run = {"run_id": "run-1", "name": "chat", "started_at": "2027-01-02T10:00:00Z"}
    result = Result(**asdict(decision), **run, dataset=DatasetSummary(digest="d" * 64, cases=len(cases)))
    return RunRecord(
        result, {}, lambda: ((Case(case_id, "A question"), own) for case_id, own in cases.items())
    )


def compared(before, after):
    """The record of comparing two of `load_record`, which have the same cases."""
    arms = dict.fromkeys((BASELINE, CANDIDATE), ArmPlan("app", "digest"))
    evidence = Evidence(arms, repeats=1, interleaved=False)
    cases = []
    for (case, old), (_, new) in zip(before.cases(), after.cases(), strict=True):
        cases.append((case, [replace(one, arm=BASELINE) for one in old] + new))
        evidence.plan(case.id, tuple(new[0].scores), repeats={BASELINE: len(old), CANDIDATE: len(new)})
        for one in cases[-1][1]:
            evidence.add(one)
    decision = compare_loads(evidence, Rules(), before.result, after.result)
    return RunRecord(replace(after.result, **asdict(decision)), {}, lambda: iter(cases))


def load_of_text(text):
    """A failed load with `text` as the name of a phase, a tool and a judge's label."""
    request = ok(labels={"correct": text}, **routed(text, text, "other"))
    light = phase("light", [request] * 30)
    heavy = phase(
        text, [request, failed(900, "timeout")] * 15, level=9, gates={"error_rate": Limit(0, "max")}
    )
    return load_record(light, heavy, app_tools=[text, f"unused {text}"])


def routed(expected, *called):
    """The fields of a request that expected one tool."""
    exact, contains = set(called) == {expected}, expected in called
    mark = {"expected_tools": (expected,), "routing_exact": exact, "routing_contains": contains}
    return {"tools": called, "mark": mark}
