"""Sends the outbox while the server runs, on a thread that no request waits for."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from gatewright.core.errors import GatewrightError
from gatewright.reports import literal
from gatewright.store import Database
from gatewright.suite.environment import Environment
from gatewright.tracing import deliver

_ROUND_SECONDS = 30
_PAUSE_SECONDS, _PAUSE_AFTER_OBSTACLE_SECONDS = 2, 30
_LAST_WORDS_SECONDS = 2
_log = logging.getLogger("gatewright.web")


@contextmanager
def delivering(database: Database) -> Iterator[None]:
    """What has not arrived by the end stays in the outbox."""
    stopping = Event()
    thread = Thread(target=_keep_sending, args=(database, stopping), name="gatewright-outbox", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_LAST_WORDS_SECONDS)


def _keep_sending(database: Database, stopping: Event) -> None:
    told: list[str] = []
    while True:
        last_round = stopping.is_set()
        try:
            obstacles = deliver(database, _ROUND_SECONDS).obstacles
        except GatewrightError as error:
            obstacles = [error.headline]
        for obstacle in (each for each in obstacles if each not in told):
            _log.warning("Scores wait in the outbox. %s", literal(Environment().redactor().text(obstacle)))
        told = obstacles
        if last_round:
            return
        stopping.wait(_PAUSE_AFTER_OBSTACLE_SECONDS if obstacles else _PAUSE_SECONDS)
