"""A record's content, as the checks see it and as people are given it."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from gatewright.core.answer import ToolCall
from gatewright.core.case import Case
from gatewright.core.review import Item
from gatewright.core.trial import CANDIDATE, Trial
from gatewright.monitor.watch import Watch
from gatewright.runner.grading import Criteria
from gatewright.runner.job import Job
from gatewright.store.reviews import OPEN, enqueue
from gatewright.store.tables import review_items

# Why a record goes to the judge, or to people.
SAMPLE, GATE, DECISION = "sample", "gate", "decision"
_ROOM_FOR_SAMPLES = 1.25


class Content(Item, kw_only=True):
    """`record` is the key of its row, which leads back from a decision. A draft comes without one."""

    record: str | None = None
    tools: tuple[ToolCall, ...] = ()

    @property
    def case(self) -> Case:
        return Case(self.id, self.input, self.expected, metadata=self.metadata)

    def job(self, position: int, criteria: Criteria) -> Job:
        """It brings its answer, so no target is called."""
        unscored = Trial(
            case_id=self.id,
            arm=CANDIDATE,
            output=self.output,
            context=self.context,
            tool_calls=self.tools,
            scores={},
            passed={},
            quality=None,
            accepted=None,
        )
        return Job(position, self.case, criteria, CANDIDATE, 0, unscored)


class Referrals:
    """The room that the review queue has. Samples have some of their own, which no flood takes."""

    def __init__(self, watch: Watch, connection: Connection) -> None:
        items = review_items.c
        waiting = items.suite == watch.name, items.state == OPEN, items.source == "production"
        self._open = connection.execute(select(func.count()).where(*waiting)).scalar_one()
        self._cap, self._connection = watch.settings.review_cap, connection

    def admit(self, item: Item) -> bool:
        has_room = self._open < self._cap * (_ROOM_FOR_SAMPLES if item.cause == SAMPLE else 1)
        self._open += has_room
        return has_room

    def send(self, admitted: Sequence[Item]) -> None:
        enqueue(self._connection, admitted)
