"""The one protocol of the wire formats: how a request is spelled, and how a reply is read."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from typing import Any, ClassVar

import aiohttp

from gatewright.core.answer import Usage
from gatewright.targets import sse
from gatewright.targets.prompt import Messages
from gatewright.targets.providers.draft import Draft
from gatewright.targets.providers.params import Ask

Data = dict[str, Any]
_INSTRUCTING = frozenset({"tools", "toolConfig", "response_format", "text", "output_config", "outputConfig"})


class Wire(ABC):
    """Readers index into a reply freely: whoever calls them turns a wrong shape into a `Failure`."""

    name: ClassVar[str]
    path: str
    # The part of the body that every request has.
    fixed: Data

    def __init__(self, ask: Ask) -> None:
        self.limit = ask.limit
        self.headers: dict[str, str] = {}

    @property
    def instructed(self) -> bool:
        """Whether the provider adds instructions of its own, on tools or the shape of the output."""
        return not _INSTRUCTING.isdisjoint(self.fixed)

    @abstractmethod
    def conversation(self, messages: Messages) -> Data:
        """The rest of the body, from messages in OpenAI's chat form."""

    @abstractmethod
    def read(self, reply: Data, draft: Draft) -> None:
        """Enter a whole reply."""

    @abstractmethod
    def add(self, name: str, event: Data, draft: Draft) -> None:
        """Enter one event of a stream."""

    @abstractmethod
    def usage(self, counts: Data) -> Usage | None: ...

    def events(self, reply: aiohttp.ClientResponse) -> AsyncIterator[sse.Event]:
        return sse.events(reply)
