"""Answers of models, kept for `--cache`."""

from collections.abc import Callable
from dataclasses import replace
from time import time

from msgspec import to_builtins
from msgspec.json import Decoder
from sqlalchemy import bindparam, func, select

from gatewright.core.answer import Answer
from gatewright.core.redaction import Redactor
from gatewright.core.text import map_text
from gatewright.store.database import Database
from gatewright.store.rows import body
from gatewright.store.tables import cached_answers
from gatewright.store.writer import Writer

_decode = Decoder(Answer).decode


class AnswerCache:
    """Only earlier runs' answers are hits, so a run's calls do not depend on which finished first."""

    def __init__(self, database: Database, writer: Writer, redactor: Callable[[], Redactor]) -> None:
        self._database, self._writer, self._redactor = database, writer, redactor
        self.hits = 0
        columns = cached_answers.c
        with database.read() as connection:
            newest = connection.scalar(select(func.max(columns.number))) or 0
        self._query = (
            select(columns.body)
            .where(columns.key == bindparam("wanted"), columns.number <= newest)
            .order_by(columns.number)
            .limit(1)
        )

    def get(self, key: str) -> Answer | None:
        with self._database.read() as connection:
            found = connection.scalar(self._query, {"wanted": key})
        self.hits += found is not None
        return None if found is None else _decode(found)

    def put(self, key: str, answer: Answer) -> None:
        data = to_builtins(replace(answer, latency_ms=None, first_byte_ms=None, first_token_ms=None))
        # An answer that holds a secret can be neither stored as it is, nor checked without it.
        if self._redactor().data(data) == map_text(data, str):
            self._writer.add((cached_answers, {"key": key, "stored_at": time(), "body": body(data)}))
