"""A prompt that is managed in Langfuse, at one version."""

import re
from dataclasses import replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
from pydantic import Field

from gatewright.core.errors import InputError
from gatewright.core.text import as_text
from gatewright.files.json_data import json_data
from gatewright.hosted.client import Client, NotFoundError, named
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section, Settings

_BRACES = re.compile(r"\{\{([^{}]*)\}\}")
_NAME = re.compile(r"[\w.-]+")
_USUAL_LABEL = "production"


class ManagedPromptSettings(Settings):
    langfuse: str = Field(min_length=1, description="The prompt's name in Langfuse.")
    label: str | None = Field(None, min_length=1, description="Default: production.")
    version: int | None = Field(None, ge=1, description="In place of a label.")


class _Version(msgspec.Struct):
    version: int
    prompt: str | list[dict[str, Any]]


# For each run. Arms that name one label get one version, even if the label moves between them.
_resolved = WeakKeyDictionary[Environment, dict[tuple[str, str], _Version]]()


class ManagedPrompt:
    """`{{name}}` is replaced once, by plain substitution. Nothing in the prompt or the input is evaluated."""

    def __init__(self, name: str, version: int, content: str | list[dict[str, Any]], where: str) -> None:
        self.name, self.version, self.content, self._where = name, version, content, where

    @cached_property
    def names(self) -> set[str]:
        """Its variables and placeholders."""
        entries = [{"content": self.content}] if isinstance(self.content, str) else self.content
        texts = (entry["content"] for entry in entries if isinstance(entry.get("content"), str))
        found = {name.strip() for text in texts for name in _BRACES.findall(text)}
        placeholders = {str(entry.get("name")) for entry in entries if entry.get("type") == "placeholder"}
        return set(filter(_NAME.fullmatch, found)) | placeholders

    def render(self, input: Any) -> str | list[dict[str, Any]]:
        # An input that has no fields can only be meant for the one variable.
        whole = self.names if len(self.names) == 1 and not isinstance(input, dict) else ["input"]
        values = dict.fromkeys(whole, input) | (input if isinstance(input, dict) else {})
        if missing := sorted(self.names - values.keys()):
            fix = "Make the case's input a mapping with that key. A target sees nothing else of a case."
            raise self._error(f"needs {missing[0]!r}, which the input lacks", fix)
        if isinstance(self.content, str):
            return _filled(self.content, values)
        return [message for entry in self.content for message in self._messages(entry, values)]

    def _messages(self, entry: dict[str, Any], values: dict[str, Any]) -> list[dict[str, Any]]:
        if entry.get("type") != "placeholder":
            if not ("role" in entry and isinstance(entry.get("content"), str)):
                raise self._error("has a message without a role or a text", "Correct it in Langfuse.")
            return [{"role": entry["role"], "content": _filled(entry["content"], values)}]
        given = values[name := str(entry.get("name"))]
        if not (isinstance(given, list) and all(isinstance(each, dict) and "role" in each for each in given)):
            fix = "Give a list of messages, each with a `role` and `content`. It may be empty."
            raise self._error(f"needs chat messages for {name!r}", fix)
        return given

    def _error(self, problem: str, fix: str) -> InputError:
        return InputError(self._where, f"version {self.version} of the prompt {self.name!r} {problem}", fix)


class Resolved(dict[str, Any]):
    """A prompt's settings with what they led to, so that a worker builds the same target without asking."""

    prompt: ManagedPrompt


def resolve_prompt(section: Section, environment: Environment) -> ManagedPrompt | None:
    """None if a suite is being validated without keys."""
    if isinstance(section.raw, Resolved):
        return section.raw.prompt
    given = section.parse(ManagedPromptSettings)
    if given.label and given.version:
        raise section.error("a prompt has a `label` or a `version`, not both", "Keep one of them.")
    client, name = Client(environment, section.where), given.langfuse
    if not client.has_keys:
        return None
    key, value = ("version", given.version) if given.version else ("label", given.label or _USUAL_LABEL)
    known, asked = _resolved.setdefault(environment, {}), (name, f"{key} {value!r}")
    if asked not in known:
        try:
            known[asked] = client.get(named("/v2/prompts", name), _Version, {key: value})
        except NotFoundError:
            fix = f"Check the name and the {key}, and that the keys are its project's."
            raise section.error(f"Langfuse has no prompt {name!r} with the {asked[1]}", fix) from None
    found = known[asked]
    return ManagedPrompt(name, found.version, json_data(found.prompt, section.where), section.where)


def with_resolved(target: Section, prompt: ManagedPrompt) -> Section:
    settings = Resolved(target["prompt"].raw)
    settings.prompt = prompt
    return replace(target, raw=target.raw | {"prompt": settings})


def _filled(text: str, values: dict[str, Any]) -> str:
    def value_of(braces: re.Match[str]) -> str:
        value = values.get(braces[1].strip(), braces[0])
        return "" if value is None else as_text(value)

    return _BRACES.sub(value_of, text)
