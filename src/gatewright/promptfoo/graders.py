"""The models behind `llm-rubric` and `similar`."""

import json
import os
from typing import Any

import aiohttp
from pydantic import Field

from gatewright.core.answer import Answer, Usage
from gatewright.core.digest import digest
from gatewright.core.failure import Category, Failure
from gatewright.suite.section import Section
from gatewright.targets import Host, Request, Target, TargetSettings
from gatewright.targets.pricing import Price, PriceSettings, listed_price
from gatewright.targets.providers.chat_model import ChatModel
from gatewright.targets.providers.options import ModelOptions
from gatewright.targets.rejections import provider_rejection
from gatewright.targets.transport import Transport, conceal_credentials, parse_url, read_body

_OPENAI = "https://api.openai.com/v1"


def grader_at(section: Section, host: Host, kind: str) -> Target:
    """Assertions with the same grader share its connections. The run opens and closes it."""
    if section.raw is None:
        raise section.error(f"`{kind}` needs `grader`", "Add it, as in {model: openai/gpt-5.4-mini}.")
    section = Section.of(section.value(), section.where, section.folder, host.environment)
    if (key := digest([kind, section.raw])) not in host.judge_models:
        chat = kind == "llm-rubric"
        model = ChatModel(section, host, section.parse(ModelOptions)) if chat else Embeddings(section, host)
        host.judge_models[key] = model
    return host.judge_models[key]


class EmbeddingSettings(TargetSettings):
    model: str = Field(pattern="^openai/.")
    base_url: str | None = None
    api_key_env: str = "OPENAI_API_KEY"
    price: PriceSettings | None = None


class Embeddings(Target):
    """OpenAI's embeddings API. The input is a text, and the output its vector."""

    settings_type = EmbeddingSettings
    provider = "openai"
    on_timeout = Category.PROVIDER_TIMEOUT
    price_hint = ChatModel.price_hint

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        settings = section.parse(EmbeddingSettings)
        self.label, self.model = settings.model, settings.model.removeprefix("openai/")
        base = settings.base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI
        unread = host.environment.offline and "${" in base
        self._url = parse_url(_OPENAI if unread else base, section.where) / "embeddings"
        conceal_credentials(self._url, host.environment)
        key = host.environment.key(settings.api_key_env, section.where, required=base == _OPENAI)
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._price = Price.given(settings.price) if settings.price else listed_price("openai", self.model)
        self.priced = self._price is not None

    async def open(self) -> None:
        self._transport = Transport(self._url, on_break=Category.UNAVAILABLE)

    async def close(self) -> None:
        await self._transport.close()

    async def attempt(self, request: Request) -> Answer | Failure:
        body = json.dumps({"model": self.model, "input": request.input}).encode()
        return await self._transport.post(self._url, self._headers, body, self._read)

    async def _read(self, reply: aiohttp.ClientResponse) -> Answer | Failure:
        body: Any = await read_body(reply)
        if reply.status >= 300:
            return provider_rejection(reply.status, reply.headers, body)
        try:
            answer = Answer([float(each) for each in body["data"][0]["embedding"]], model=body.get("model"))
        except (LookupError, TypeError, ValueError):
            return Failure(Category.UNAVAILABLE, "the reply holds no embedding")
        if isinstance(tokens := (body.get("usage") or {}).get("prompt_tokens"), int):
            answer.usage = Usage(tokens, 0)
            if self._price:
                answer.cost_usd, answer.cost_source = self._price.cost(answer.usage), self._price.source
        return answer
