"""`model: provider/name`: a chat model."""

import json
from typing import Any, Literal

import aiohttp
from pydantic import Field

from gatewright.core.answer import Answer
from gatewright.core.digest import digest
from gatewright.core.failure import Category, Failure
from gatewright.suite.section import Section
from gatewright.targets.base import Host, Request, Target, TargetSettings
from gatewright.targets.pricing import Price, PriceSettings, listed_price
from gatewright.targets.prompt import Prompt
from gatewright.targets.providers.chat import read_completion
from gatewright.targets.rejections import error_in, provider_rejection
from gatewright.targets.transport import Transport, parse_url, read_body

_BASE_URLS = {"openai": "https://api.openai.com/v1", "ollama": "http://localhost:11434/v1"}


class ModelOptions(TargetSettings):
    model: str = Field(min_length=1, description="provider/name")
    params: dict[str, Any] = Field({}, description="Sent as they are: temperature, max_tokens and the like.")
    base_url: str | None = Field(None, description="Where the provider, or a compatible server, is.")
    api_key_env: str | None = Field(None, description="The variable that holds the key.")
    price: PriceSettings | Literal[0] | None = Field(None, description="USD per million tokens; 0 is free.")


class ModelSettings(ModelOptions):
    prompt: str | list[dict[str, Any]] | None = Field(None, description="A template. Default: the input.")
    prompt_file: str | None = Field(None, description="A file that holds the prompt.")
    system: str | None = Field(None, description="The system prompt, a template.")
    allow_truncated: bool = Field(False, description="Score answers that were cut at the token limit.")


class ModelTarget(Target):
    settings_type = ModelSettings
    on_timeout = Category.PROVIDER_TIMEOUT
    price_hint = "Give it a `price: {input: ..., output: ...}` in USD per million tokens, or `price: 0`."

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        settings = self.settings = section.parse(ModelSettings)
        self.label = settings.model
        provider, _, name = settings.model.partition("/")
        self.provider, self.model = (provider, name) if name else ("compatible", provider)
        base_url = settings.base_url or _BASE_URLS.get(self.provider)
        if base_url is None:
            raise section["model"].error(f"unknown provider {self.provider!r}", "Give its `base_url`.")
        self._url = parse_url(base_url.rstrip("/") + "/chat/completions", section["base_url"].where)
        key_env = settings.api_key_env or ("OPENAI_API_KEY" if self.provider == "openai" else None)
        required = bool(settings.api_key_env) or not settings.base_url
        key = key_env and host.environment.key(key_env, section["model"].where, required=required)
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._prompt = Prompt(section)
        if not self._prompt.uses_input:
            self.notes.append("the prompt never uses {{ input }}, so every case sends the same request")
        given = settings.price
        self.price = listed_price(self.provider, self.model) if given is None else Price.given(given)
        self.priced = self.price is not None
        self.free = self.price is not None and self.price.free

    def contents(self) -> dict[str, str]:
        return self._prompt.contents

    def validate(self, input: Any) -> None:
        self._prompt.messages(input)

    def max_cost(self, input: Any) -> float | None:
        limit = self.settings.params.get("max_tokens")
        if self.price is None or not isinstance(limit, int):
            return None
        return self.price.ceiling(len(self._body(input)), limit)

    def cache_key(self, input: Any) -> str:
        return digest(
            [str(self._url), self._body(input), self.settings.allow_truncated, self.settings.version]
        )

    def _body(self, input: Any) -> bytes:
        body = {**self.settings.params, "model": self.model, "messages": self._prompt.messages(input)}
        return json.dumps(body).encode()

    async def open(self) -> None:
        self._transport = Transport(self._url, on_break=Category.UNAVAILABLE)

    async def close(self) -> None:
        await self._transport.close()

    async def attempt(self, request: Request) -> Answer | Failure:
        result = await self._transport.post(self._url, self._headers, self._body(request.input), self._read)
        answer = result if isinstance(result, Answer) else result.partial
        if answer and answer.usage and self.price:
            answer.cost_usd, answer.cost_source = self.price.cost(answer.usage), self.price.source
        if answer and isinstance(result, Failure) and result.category is Category.TRUNCATED:
            if self.settings.allow_truncated:
                return answer
            limit = self.settings.params.get("max_tokens")
            result.message += f" at max_tokens {limit}" if limit else " at the model's own token limit"
        return result

    async def _read(self, reply: aiohttp.ClientResponse) -> Answer | Failure:
        body = await read_body(reply)
        if reply.status != 200:
            return provider_rejection(reply.status, reply.headers, body)
        if isinstance(body, dict) and body.get("error"):
            code = error_in(body).get("code")
            return provider_rejection(code if isinstance(code, int) else 500, reply.headers, body)
        try:
            return read_completion(body)
        except (LookupError, TypeError, ValueError, AttributeError):
            return Failure(Category.UNAVAILABLE, f"the reply is not a chat completion: {body!r}")
