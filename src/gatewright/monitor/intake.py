"""Takes records in, once each. Checks see a record as it came; the store sees it redacted."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from time import time

from msgspec.structs import replace
from sqlalchemy import select

from gatewright.core.answer import ToolCall
from gatewright.core.digest import digest, seeded_draw
from gatewright.core.redaction import Redactor
from gatewright.core.review import redacted_id, subject_key, subject_of, without_subject
from gatewright.core.trial import Trial
from gatewright.monitor.content import GATE, SAMPLE, Content, Referrals
from gatewright.monitor.figures import CHECK, JUDGEABLE, RECORDS, UNQUEUED, Figures, Version
from gatewright.monitor.record import Record
from gatewright.monitor.tallies import Additions
from gatewright.monitor.watch import Watch
from gatewright.runner.brake import Brake
from gatewright.runner.budget import Budget
from gatewright.runner.job import Job
from gatewright.runner.scheduler import Scheduler
from gatewright.runner.terms import Terms
from gatewright.runner.trials import TrialMaker
from gatewright.store.database import insert_new
from gatewright.store.rows import Row, body
from gatewright.store.tables import production_records

_BATCH = 1000


@dataclass
class Taken:
    new: int = 0
    repeated: int = 0


@dataclass
class _Arrival:
    key: str
    record: Record
    content: Content
    figures: Figures = field(default_factory=Figures)
    failed_gates: list[str] = field(default_factory=list)


def take(watch: Watch, records: Iterable[Record]) -> Taken:
    pending, taken = iter(records), Taken()
    while batch := list(islice(pending, _BATCH)):
        new = 0
        if arrivals := _unseen(watch, batch):
            asyncio.run(_check(watch, arrivals))
            new = _store(watch, arrivals)
        taken.new += new
        taken.repeated += len(batch) - new
    return taken


def _is_drawn(key: str, share: float) -> bool:
    """The same in every process. The smaller sample lies in the larger, so people and the judge meet."""
    return int.from_bytes(seeded_draw(0, f"judge{key}")) < share * 2**64


def _unseen(watch: Watch, batch: Sequence[Record]) -> list[_Arrival]:
    by_key: dict[str, Record] = {}
    for record in batch:
        by_key.setdefault(digest([watch.name, "production", record.id]), record)
    keys = production_records.c.key
    with watch.database.read() as connection:
        known = set(connection.scalars(select(keys).where(keys.in_(by_key))))
    return [
        _Arrival(key, each, _content(watch, key, each)) for key, each in by_key.items() if key not in known
    ]


def _content(watch: Watch, key: str, record: Record) -> Content:
    metadata = (record.model_extra or {}) | (record.metadata or {})
    tools = (
        ToolCall(each) if isinstance(each, str) else ToolCall(each.name, each.arguments)
        for each in record.tools or ()
    )
    return Content(
        record=key,
        suite=watch.name,
        source="production",
        id=record.id,
        cause="",
        input=record.input,
        output=record.output,
        context=(record.context,) if isinstance(record.context, str) else tuple(record.context or ()),
        expected=record.expected,
        metadata=without_subject(metadata),
        subject=subject_key(record.subject or subject_of(metadata)),
        trace_id=record.trace_id,
        observation_id=record.observation_id,
        tools=tuple(tools),
    )


async def _check(watch: Watch, arrivals: Sequence[_Arrival]) -> None:
    def jobs() -> Iterator[list[Job]]:
        # A call that failed is counted once, by completion.
        for position, each in enumerate(arrivals):
            if each.record.completed:
                criteria = watch.criteria_for(each.content.case, tools_known=each.record.tools is not None)
                cheap = {name: criterion for name, criterion in criteria.items() if name not in watch.judges}
                if len(cheap) < len(criteria):
                    each.figures[JUDGEABLE] = 1
                if cheap:
                    yield [each.content.job(position, cheap)]

    async def keep(job: Job, trial: Trial) -> None:
        arrival = arrivals[job.position]
        arrival.figures.note("accepted", trial.accepted)
        arrival.figures.note("valid_output", trial.valid_structure)
        arrival.figures.note("scored", not trial.unscored)
        for name, passed in trial.passed.items():
            arrival.figures.note(CHECK + name, passed)
            if passed is False and job.criteria[name].gate is not None:
                arrival.failed_gates.append(name)

    settings = watch.suite.settings
    terms = Terms(settings.timeout, 0, min(settings.concurrency, len(arrivals)), Budget(None), Brake())
    await Scheduler(TrialMaker({}, terms), terms, jobs(), keep).run()


def _store(watch: Watch, arrivals: Sequence[_Arrival]) -> int:
    redactor, now = watch.redactor, time()
    rows = {each.key: _row(watch, each, redactor, now) for each in arrivals}
    with watch.locked() as (connection, state):
        # Another process may have stored some of them meanwhile.
        insert = insert_new(connection, production_records).returning(production_records.c.key)
        new = set(connection.scalars(insert, list(rows.values())))
        additions, referrals, admitted = Additions(watch.name), Referrals(watch, connection), []
        for each in (each for each in arrivals if each.key in new):
            if each.content.cause and referrals.admit(each.content):
                admitted.append(each.content)
            elif each.content.cause:
                each.figures[UNQUEUED] = 1
            additions.add(rows[each.key]["at"], rows[each.key]["version"], each.figures)
        additions.write(connection)
        referrals.send(admitted)
        if new:
            state.last_record_at = now
    return len(new)


def _row(watch: Watch, arrival: _Arrival, redactor: Redactor, now: float) -> Row:
    record, settings, key = arrival.record, watch.settings, arrival.key
    _note_own_figures(record, arrival.figures, settings.max_fallback_depth)
    arrival.content = _redacted(arrival.content, redactor)
    if record.completed and _is_drawn(key, settings.review_sample):
        arrival.content.cause = SAMPLE
    elif arrival.failed_gates:
        arrival.content.cause = f"failed the gate {', '.join(arrival.failed_gates)}"
    judge = SAMPLE if _is_drawn(key, settings.judge_sample) else GATE if arrival.failed_gates else None
    labels = (record.model, record.prompt_version, record.release)
    return {
        "key": key,
        "suite": watch.name,
        "subject": arrival.content.subject,
        "at": min(record.timestamp.timestamp(), now) if record.timestamp else now,
        "version": body(Version(*(label and redactor.text(label) for label in labels))),
        "judge": judge if JUDGEABLE in arrival.figures else None,
        "figures": body(arrival.figures),
        "content": body(arrival.content),
    }


def _note_own_figures(record: Record, figures: Figures, max_fallback_depth: int) -> None:
    figures[RECORDS] = 1
    figures.note("completion", record.completed)
    if record.fallback_depth is not None:
        figures.note("fallback", record.fallback_depth <= max_fallback_depth)
    if record.cost_usd is not None:
        figures.note_cost(record.cost_usd)
    if record.completed:
        figures.note("attribution", record.model is not None)
        figures.note("telemetry", bool(record.usage))
    # A quick error must not flatter the p95, and a timeout must not be missing from it.
    if record.latency_ms is not None and (record.completed or record.status == "timeout"):
        figures.note_latency(record.latency_ms)


def _redacted(content: Content, redactor: Redactor) -> Content:
    texts = ("input", "output", "expected", "metadata", "trace_id", "observation_id")
    return replace(
        content,
        id=redacted_id(content.id, redactor),
        context=tuple(map(redactor.data, content.context)),
        tools=tuple(
            ToolCall(redactor.text(call.name), redactor.data(call.arguments)) for call in content.tools
        ),
        **{name: redactor.data(getattr(content, name)) for name in texts},
    )
