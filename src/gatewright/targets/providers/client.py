"""One provider's model over HTTP: its address, credentials and wire format, put together."""

from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

import msgspec

from gatewright.core.answer import Answer
from gatewright.core.failure import Category, Failure
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.targets.prompt import Messages
from gatewright.targets.providers.endpoint import endpoint_of, require_header_safe, with_path
from gatewright.targets.providers.names import is_openais_own
from gatewright.targets.providers.options import CallOptions
from gatewright.targets.providers.params import Ask, ask_of, mapping_at
from gatewright.targets.providers.replies import read_stream, read_whole
from gatewright.targets.providers.table import provider_of
from gatewright.targets.providers.wire import Wire
from gatewright.targets.transport import Transport

# Without these, OpenRouter moves on to another host when one fails, or uses one that ignores parameters.
_PINNED = {"allow_fallbacks": False, "require_parameters": True}
_IDLE_SECONDS = 15


class Client:
    def __init__(
        self, section: Section, options: CallOptions, schema: dict[str, Any] | None, environment: Environment
    ) -> None:
        self.provider, self.model = provider_of(section, options)
        self._endpoint = endpoint = endpoint_of(self.provider, self.model, options, section, environment)
        self.is_router = self.provider.name == "openrouter" or endpoint.url.host == "openrouter.ai"
        # Behind `openai/` and a `base_url` is either a proxy, or a server that only speaks like OpenAI.
        self.imitates_openai = (
            self.provider.name == "openai" and endpoint.custom and not is_openais_own(self.model)
        )
        self.ask = ask_of(self.model, options, schema, section)
        if self.is_router:
            routing = _PINNED | mapping_at(self.ask.params, "provider", section)
            self.ask = replace(self.ask, params=self.ask.params | {"provider": routing})
        self.wire = self._wire(self.ask)
        for value in self.wire.headers.values():
            require_header_safe(value, "`api_version`", section["api_version"].where)
        self.url = with_path(endpoint.url, endpoint.url.raw_path.rstrip("/") + self.wire.path)
        self._headers = endpoint.headers | self.wire.headers
        self._read_whole = partial(read_whole, self.wire)

    def body(self, messages: Messages) -> bytes:
        return msgspec.json.encode(self.wire.fixed | self.wire.conversation(messages))

    async def open(self) -> None:
        # llama.cpp drops a connection after a stream without saying so, and the next call on it would fail.
        reuse = 0 if self.ask.stream and self._endpoint.custom else _IDLE_SECONDS
        self._transport = Transport(self.url, on_break=Category.UNAVAILABLE, idle_seconds=reuse)

    async def close(self) -> None:
        await self._transport.close()

    async def send(self, body: bytes) -> Answer | Failure:
        signer = self._endpoint.signer
        if signer is None:
            return await self._post(self._headers, body)
        signed = await signer.headers(self.url, body)
        result = signed if isinstance(signed, Failure) else await self._post(signed, body)
        if isinstance(result, Failure):
            result.message = signer.redacted(result.message)
        return result

    async def _post(self, headers: dict[str, str], body: bytes) -> Answer | Failure:
        read = partial(read_stream, self.wire, monotonic()) if self.ask.stream else self._read_whole
        return await self._transport.post(self.url, headers, body, read)

    def _wire(self, ask: Ask) -> Wire:
        match self.provider.api:
            case "chat":
                from gatewright.targets.providers.chat import Chat

                hosted = self.provider.name in ("openai", "azure") and not self.imitates_openai
                return Chat(ask, openais_own=hosted)
            case "responses":
                from gatewright.targets.providers.responses import Responses

                return Responses(ask)
            case "messages":
                from gatewright.targets.providers.messages import AnthropicMessages

                return AnthropicMessages(ask)
            case "converse":
                from gatewright.targets.providers.converse import Converse

                return Converse(ask)
