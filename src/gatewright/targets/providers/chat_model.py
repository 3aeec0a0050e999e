"""A model that can be sent chat messages, whoever provides it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

from gatewright.core.answer import Answer, Usage
from gatewright.core.digest import digest
from gatewright.core.errors import InputError
from gatewright.core.failure import Category, Failure
from gatewright.suite.schemas import schema_at
from gatewright.suite.section import Section
from gatewright.targets.base import Host, Request, Target
from gatewright.targets.pricing import Price, is_listed, listed_price
from gatewright.targets.prompt import Messages
from gatewright.targets.providers.client import Client
from gatewright.targets.providers.draft import CUT_OFF
from gatewright.targets.providers.endpoint import without_secrets
from gatewright.targets.providers.fallbacks import fallbacks_of
from gatewright.targets.providers.history import attachments_in
from gatewright.targets.providers.names import is_pinned
from gatewright.targets.providers.options import ModelOptions
from gatewright.targets.providers.params import answers_wanted, refuse_router_fallback
from gatewright.targets.providers.replies import WRONG_SHAPE

# Input that is billed and not in the request: a provider's own instructions on tools and schemas, and
# the pixels behind an image's URL.
_INSTRUCTION_TOKENS = 1000
_ATTACHMENT_TOKENS = 50_000
# Rules of thumb, for an estimate.
_BYTES_PER_TOKEN, _USUAL_OUTPUT_TOKENS = 4, 300


class ChatModel(Target):
    """A request's input is chat messages in OpenAI's form, unless `compose` makes those from it.

    `options` were parsed from `section`, which may hold other keys too. An `output_schema` given here
    replaces the option, and yields to the API's own field in `params`.
    """

    settings_type: ClassVar[type[ModelOptions]] = ModelOptions
    on_timeout = Category.PROVIDER_TIMEOUT
    price_hint = "Give it a `price: {input: ..., output: ...}` in USD per million tokens, or `price: 0`."

    def __init__(
        self,
        section: Section,
        host: Host,
        options: ModelOptions,
        *,
        output_schema: dict[str, Any] | None = None,
        compose: Callable[[Any], Messages] = list,
        is_fallback: bool = False,
    ) -> None:
        super().__init__(section, host)
        self._options, self._compose = options, compose
        if not (options.fallback or is_fallback):
            refuse_router_fallback(options.params, section)
        schema = output_schema or schema_at(section["output_schema"])
        client = self._client = Client(section, options, schema, host.environment)
        self.label, self.provider, self.model = options.model, client.provider.name, client.model
        self.price = self._listed_price() if options.price is None else Price.given(options.price)
        self.priced = self.price is not None
        self.free = self.price is not None and self.price.free
        self._drift_prone = not is_pinned(client.model)
        if self._drift_prone:
            self.notes.append(f"{self.label} is not pinned to a dated version, so it is prone to drift")
        if client.is_router and {"order", "only"}.isdisjoint(client.ask.params["provider"]):
            self.notes.append(f"the router picks a host for {self.label}; pin one in `params.provider.order`")
        for place, inherited in fallbacks_of(section, options):
            shared = schema if inherited.output_schema == options.output_schema else output_schema
            other = ChatModel(place, host, inherited, output_schema=shared, compose=compose, is_fallback=True)
            self.fallbacks.append(other)
            self.notes += other.notes

    def contents(self) -> dict[str, str]:
        """An endpoint that the suite does not give comes from the environment, and may differ next time."""
        contents = {} if self._options.base_url else {"endpoint": digest(without_secrets(self._client.url))}
        if self._options.base_url and "api-version" in self._client.url.query:
            contents["api_version"] = digest(self._client.url.query["api-version"])
        if self._client.ask.schema:
            contents["output_schema"] = digest(self._client.ask.schema)
        for depth, other in enumerate(self.fallbacks, 1):
            contents |= {f"fallback {depth} {name}": value for name, value in other.contents().items()}
        return contents

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return super().manifest | {"drift_prone": self._drift_prone}

    def validate(self, input: Any) -> None:
        messages = self._compose(input)
        try:
            self._client.wire.conversation(messages)
        except WRONG_SHAPE as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            fix = "Write messages as OpenAI's chat does: `tool_calls` have an `id`, results a `tool_call_id`."
            raise InputError(self.section.where, f"its messages cannot be sent: {cause}", fix) from None
        for other in self.fallbacks:
            other.validate(input)

    def prompted(self, input: Any) -> Messages:
        return self._compose(input)

    def max_cost(self, input: Any) -> float | None:
        client, limit = self._client, self._client.wire.limit
        if not (self.price and limit and limit.tokens):
            return self.cost_per_call
        messages = self._compose(input)
        size = len(client.body(messages)) + attachments_in(messages) * _ATTACHMENT_TOKENS
        size += _INSTRUCTION_TOKENS if client.wire.instructed else 0
        ceiling = self.price.ceiling(size, limit.tokens) * answers_wanted(client.ask.params)
        return max(ceiling, self.cost_per_call or 0)

    def likely_cost(self, input: Any) -> float | None:
        if self.price is None:
            return self.cost_per_call
        limit = self._client.wire.limit
        output = min(_USUAL_OUTPUT_TOKENS, (limit and limit.tokens) or _USUAL_OUTPUT_TOKENS)
        return self.price.cost(
            Usage(len(self._client.body(self._compose(input))) // _BYTES_PER_TOKEN, output)
        )

    def cache_key(self, input: Any) -> str:
        client, options = self._client, self._options
        request = [without_secrets(client.url), client.wire.headers, client.body(self._compose(input))]
        return digest([request, options.allow_truncated, options.version])

    async def open(self) -> None:
        await self._client.open()

    async def close(self) -> None:
        await self._client.close()

    async def attempt(self, request: Request) -> Answer | Failure:
        result = await self._client.send(self._client.body(self._compose(request.input)))
        answer = result if isinstance(result, Answer) else result.partial
        if answer and answer.usage and self.price and answer.cost_usd is None:
            answer.cost_usd, answer.cost_source = self.price.cost(answer.usage), self.price.source
        if answer and isinstance(result, Failure) and result.message == CUT_OFF:
            if self._options.allow_truncated:
                return answer
            limit = self._client.wire.limit
            result.message += (
                f" at {limit.name} {limit.value}" if limit else " at the model's own token limit"
            )
        return result

    def _listed_price(self) -> Price | None:
        client = self._client
        host, params = client.provider.prices, client.ask.params
        if host is None or client.imitates_openai or not is_listed(host):
            return None
        grade = {
            name: params[name] for name in ("service_tier", "speed") if isinstance(params.get(name), str)
        }
        return listed_price(host, client.model.removeprefix("models/"), **grade)
