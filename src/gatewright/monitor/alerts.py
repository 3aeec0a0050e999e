"""When people are told: once of a fault, however many objectives it breaks, and once of its end."""

from typing import Literal

from msgspec import Struct
from msgspec.json import decode
from sqlalchemy import Connection, select

from gatewright.monitor.findings import Finding
from gatewright.monitor.status import Status, look
from gatewright.monitor.watch import State, Watch
from gatewright.store.rows import body
from gatewright.store.tables import alerts
from gatewright.suite.monitor import seconds


class Alert(Struct, kw_only=True):
    kind: Literal["breach", "recovery"]
    suite: str
    raised_at: float
    topics: list[str]
    findings: list[Finding]

    @property
    def lines(self) -> list[str]:
        verb = "is in breach" if self.kind == "breach" else "has recovered"
        return [f"{self.suite} {verb}: {', '.join(self.topics)}", *(each.sentence for each in self.findings)]


class Raised(Struct):
    """It is `pending` until the webhook has taken it, and `error` says why."""

    number: int
    alert: Alert
    pending: bool
    error: str | None


def look_and_alert(watch: Watch, now: float) -> tuple[Status, list[Alert]]:
    """Under the lock, so that no process acts on an older view than another has."""
    with watch.locked() as (connection, state):
        state.last_round_at = now
        status = look(watch, connection, state, now)
        raised = changes(status, state, now, seconds(watch.settings.cooldown))
        for alert in raised:
            due = now if watch.settings.webhook else None
            connection.execute(alerts.insert(), {"suite": watch.name, "due": due, "body": body(alert)})
    return status, raised


def changes(status: Status, state: State, now: float, cooldown: float) -> list[Alert]:
    """A breach that comes during the cooldown is told after it, if it lasts."""
    raised, findings = [], status.findings
    if over := [topic for topic, titles in state.told.items() if _is_over(topic, titles, findings)]:
        titles = {title for topic in over for title in state.told.pop(topic)}
        mended = [each for each in findings if each.title in titles]
        raised.append(Alert(kind="recovery", suite=status.suite, raised_at=now, topics=over, findings=mended))
    breaches = [each for each in findings if each.standing == "breach"]
    new = [each for each in breaches if each.topic not in state.told]
    if new and (state.alerted_at is None or now - state.alerted_at >= cooldown):
        topics = list(dict.fromkeys(each.topic for each in new))
        raised.append(Alert(kind="breach", suite=status.suite, raised_at=now, topics=topics, findings=new))
        state.told, state.alerted_at = state.told | {topic: [] for topic in topics}, now
    for each in breaches:
        if each.topic in state.told and each.title not in state.told[each.topic]:
            state.told[each.topic].append(each.title)
    return raised


def recent(connection: Connection, suite: str, limit: int = 20) -> list[Raised]:
    query = select(alerts).where(alerts.c.suite == suite).order_by(alerts.c.number.desc()).limit(limit)
    return [
        Raised(row.number, decode(row.body, type=Alert), row.due is not None, row.error)
        for row in connection.execute(query)
    ]


def _is_over(topic: str, titles: list[str], findings: list[Finding]) -> bool:
    """It takes values that are within the limit again. Doubt, or no traffic, is no recovery."""
    own = [each for each in findings if each.topic == topic]
    lasting = (each.standing == "breach" or (each.title in titles and each.standing != "met") for each in own)
    return any(each.standing == "met" for each in own) and not any(lasting)
