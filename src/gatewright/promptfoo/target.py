"""The target `promptfoo`: a prompt, a provider and transforms, each with promptfoo's meaning."""

from dataclasses import replace
from time import monotonic
from typing import Any, Literal

from pydantic import Field

from gatewright.core.answer import Answer
from gatewright.core.digest import digest
from gatewright.core.failure import Category, Failure
from gatewright.promptfoo.models import chat_messages, output_of
from gatewright.promptfoo.node import Broken, Threw
from gatewright.promptfoo.nunjucks import render_prompt
from gatewright.promptfoo.prompt_files import prompts_in
from gatewright.promptfoo.providers import PROVIDERS, Provider, answer_from
from gatewright.promptfoo.scripts import FILE, Script, script_in, transformed, transforms
from gatewright.promptfoo.values import js_text
from gatewright.suite.section import Section, Texts
from gatewright.targets import Host, Request, Target, TargetSettings
from gatewright.targets.apps.reply import ms_since
from gatewright.targets.providers.chat_model import ChatModel
from gatewright.targets.providers.options import CallOptions, ModelOptions
from gatewright.targets.python.faults import failure_from

# The key, in an answer's context, of what assertions may read of the call.
CALL = "promptfoo"
# The keys of an input that are no vars.
PREFIX, SUFFIX, OUTPUT = "__prefix", "__suffix", "__providerOutput"


class PromptfooSettings(TargetSettings):
    promptfoo: Literal["echo"] | dict[str, Any] = Field(
        description="The provider: echo, or a mapping with `model`, `http`, `script` or `exec`."
    )
    prompt: str = Field(description="A Nunjucks template of the input's keys, its file://, or a function's.")
    transform: Texts = Field([], description="JavaScript or files that change the output, in order.")


class PromptfooTarget(Target):
    settings_type = PromptfooSettings
    provider = "promptfoo"

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        settings, place = section.parse(PromptfooSettings), section["promptfoo"]
        self._prompt, self._function = settings.prompt, None
        if script_in(settings.prompt):
            self._function = Script(settings.prompt, section["prompt"], host, ("context",), patient=True)
        elif settings.prompt.startswith(FILE):
            self._prompt = _only_prompt(replace(section["prompt"], raw=settings.prompt.removeprefix(FILE)))
        self._transforms = transforms(settings.transform, section["transform"], host)
        self._model, self._provider = None, Provider()
        if isinstance(place.raw, dict) and "model" in place.raw:
            place.parse(CallOptions)
            model = self._model = ChatModel(place, host, place.parse(ModelOptions))
            self.provider, self.model, self.notes = model.provider, model.model, model.notes
            self.priced, self.free, self.price_hint = model.priced, model.free, model.price_hint
            self.on_timeout = model.on_timeout
        elif isinstance(place.raw, dict):
            if not (kind := next((each for each in PROVIDERS if each in place.raw), None)):
                raise place.error("this provider has no kind", "Give it `model`, `http`, `script` or `exec`.")
            self._provider, self.barrier = PROVIDERS[kind](place, host), "cooperative"
        self.label = (self._model or self._provider).label

    def contents(self) -> dict[str, str]:
        contents = self._model.contents() if self._model else self._provider.contents
        contents = contents | {"prompt": digest(self._prompt)}
        for script in filter(None, [self._function, *self._transforms]):
            contents = contents | script.contents
        return contents

    def validate(self, input: Any) -> None:
        try:
            self._rendered(self._prompt, _as_vars(input))
        except Exception as error:  # a template is a small program, and can fail like one
            raise self.section["prompt"].error(f"the prompt cannot be rendered: {error}") from None

    def max_cost(self, input: Any) -> float | None:
        if self._model and not self._function:
            return self._model.max_cost(chat_messages(self._rendered(self._prompt, _as_vars(input))))
        return self.cost_per_call

    async def open(self) -> None:
        if self._model:
            await self._model.open()

    async def close(self) -> None:
        if self._model:
            await self._model.close()

    async def attempt(self, request: Request) -> Answer | Failure:
        try:
            return await self._answer(request, _as_vars(request.input))
        except (Threw, Broken) as error:
            return (
                failure_from(error.__cause__) if error.__cause__ else Failure(Category.APP_ERROR, str(error))
            )

    async def _answer(self, request: Request, names: dict[str, Any]) -> Answer | Failure:
        call: dict[str, Any] = {"prompt": await self._prompt_for(names)}
        started = monotonic()
        if OUTPUT in names:
            result = answer_from({"output": names[OUTPUT], "cost": 0})
        elif self._model:
            result = await self._model.attempt(replace(request, input=chat_messages(call["prompt"])))
        elif isinstance(response := await self._provider.call(call["prompt"], names), Failure):
            return response
        else:
            result, call["metadata"] = answer_from(response), response.get("metadata")
        if isinstance(result, Failure):
            return result
        result.context, result.latency_ms = [{CALL: call}], ms_since(started)
        if self._transforms:
            context = {"vars": names, "prompt": {"raw": call["prompt"]}}
            try:
                result.output = await transformed(output_of(result), self._transforms, context)
            except (Threw, Broken) as error:
                return Failure(Category.APP_ERROR, f"the transform failed: {error}", result)
        return result

    async def _prompt_for(self, names: dict[str, Any]) -> str:
        if not self._function:
            return self._rendered(self._prompt, names)
        made = await self._function({"vars": names, "provider": {"id": self.label}})
        if made is None or (isinstance(made, dict) and made.get("config")):
            raise Threw("a prompt function must return text or messages, and no `config`")
        made = made.get("prompt", made) if isinstance(made, dict) else made
        return render_prompt(js_text(made), names, self.host.environment)

    def _rendered(self, prompt: str, names: dict[str, Any]) -> str:
        whole = f"{names.get(PREFIX, '')}{prompt}{names.get(SUFFIX, '')}"
        return render_prompt(whole, names, self.host.environment)


def _only_prompt(name: Section) -> str:
    if len(prompts := prompts_in(name.path())) != 1:
        raise name.error(
            f"this file holds {len(prompts)} prompts", "Keep one in a file, with a target for each."
        )
    return prompts[0]


def _as_vars(input: Any) -> dict[str, Any]:
    return input if isinstance(input, dict) else {"input": input}
