"""`model: provider/name`: a chat model, sent what a prompt template makes of each input."""

from typing import Any

from pydantic import Field

from gatewright.suite.section import Section
from gatewright.targets.base import Host
from gatewright.targets.prompt import Prompt
from gatewright.targets.providers.chat_model import ChatModel
from gatewright.targets.providers.options import ModelOptions


class ModelSettings(ModelOptions):
    prompt: str | list[dict[str, Any]] | None = Field(None, description="A template. Default: the input.")
    prompt_file: str | None = Field(None, description="A file that holds the prompt.")
    system: str | None = Field(None, description="The system prompt, a template.")


class ModelTarget(ChatModel):
    settings_type = ModelSettings

    def __init__(self, section: Section, host: Host) -> None:
        settings = section.parse(ModelSettings)
        self._prompt = Prompt(section)
        super().__init__(section, host, settings, compose=self._prompt.messages)
        if not self._prompt.uses_input:
            self.notes.insert(0, "the prompt never uses {{ input }}, so every case sends the same request")

    def contents(self) -> dict[str, str]:
        return super().contents() | self._prompt.contents
