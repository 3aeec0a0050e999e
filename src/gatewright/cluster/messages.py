"""What passes between the coordinator, the driver and the workers."""

import asyncio
import pickle
from dataclasses import dataclass, field
from typing import Any

from gatewright.core.answer import Answer, Effect
from gatewright.core.failure import Failure

LOCAL = "local"
_LENGTH_BYTES = 8


@dataclass(slots=True)
class Reply:
    """A worker's attempt. `secrets` are those in it that the coordinator may not know to redact."""

    result: Answer | Failure
    effects: list[Effect] = field(default_factory=list)
    secrets: dict[str, str] = field(default_factory=dict)
    elapsed_ms: float = 0.0


@dataclass(slots=True)
class Delivery:
    """A reply, the number of the worker that made it, and how many sendings were lost before."""

    reply: Reply
    worker: int
    lost: int


@dataclass(slots=True)
class Farewell:
    """The effects outside any trial, by arm, that a worker has seen by the end."""

    strays: dict[str, list[Effect]]
    secrets: dict[str, str]


def send(writer: asyncio.StreamWriter, message: Any) -> None:
    data = pickle.dumps(message)
    writer.write(len(data).to_bytes(_LENGTH_BYTES) + data)


async def receive(reader: asyncio.StreamReader) -> Any:
    """None once the other process has gone."""
    try:
        length = int.from_bytes(await reader.readexactly(_LENGTH_BYTES))
        return pickle.loads(await reader.readexactly(length))
    except (asyncio.IncompleteReadError, ConnectionError):
        return None
