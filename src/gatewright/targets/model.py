"""`model: provider/name`: a chat model, sent what a prompt template makes of each input."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import Field

from gatewright.suite.manifest import manifest_of
from gatewright.suite.section import Section
from gatewright.targets.base import Host
from gatewright.targets.prompt import Prompt
from gatewright.targets.providers.chat_model import ChatModel
from gatewright.targets.providers.options import ModelOptions

_UNREAD = "without Langfuse's keys its prompt was not read, so its name, variables and cost are not checked"


class ModelSettings(ModelOptions):
    prompt: str | list[dict[str, Any]] | dict[str, Any] | None = Field(
        None, description="A template, or {langfuse, label, version}. Default: the input."
    )
    prompt_file: str | None = Field(None, description="A file that holds the prompt.")
    system: str | None = Field(None, description="The system prompt, a template.")


class ModelTarget(ChatModel):
    settings_type = ModelSettings

    def __init__(self, section: Section, host: Host) -> None:
        settings = section.parse(ModelSettings)
        self._prompt = Prompt(section, host.environment)
        if self._prompt.managed:
            from gatewright.hosted.prompts import with_resolved

            section = with_resolved(section, self._prompt.managed)
        super().__init__(section, host, settings, compose=self._prompt.messages)
        if not self._prompt.uses_input:
            self.notes.insert(0, "the prompt never uses {{ input }}, so every case sends the same request")
        if self._prompt.unread:
            self.notes.insert(0, _UNREAD)

    def contents(self) -> dict[str, str]:
        return super().contents() | self._prompt.contents

    @cached_property
    def manifest(self) -> dict[str, Any]:
        manifest = super().manifest
        if not (managed := self._prompt.managed):
            return manifest
        # The version counts, and not whether a label or its number led to it.
        others = replace(self.section, raw=self.section.raw | {"prompt": None})
        return manifest | {
            "digest": manifest_of(others, manifest["contents"])["digest"],
            "prompt": {"name": managed.name, "version": managed.version},
        }
