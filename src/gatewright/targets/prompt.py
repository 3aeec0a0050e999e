"""Turns a case's input into the chat messages that a model is sent."""

from typing import TYPE_CHECKING, Any

from gatewright.core.digest import digest
from gatewright.core.text import as_text
from gatewright.files.text import read_text, shown
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.suite.templating.template import Template

if TYPE_CHECKING:
    from gatewright.hosted.prompts import ManagedPrompt

Messages = list[dict[str, Any]]
_NAMES = ("input",)


def is_chat(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(m, dict) and "role" in m for m in value)


class Prompt:
    """From a target's `system` and its `prompt` or `prompt_file`. With neither, the input is the prompt."""

    def __init__(self, target: Section, environment: Environment) -> None:
        system, prompt, file = target["system"], target["prompt"], target["prompt_file"]
        self.contents: dict[str, str] = {}
        self._system = None if system.raw is None else Template.at(system, _NAMES)
        self._prompt = Template.at(prompt, _NAMES) if not isinstance(prompt.raw, dict | None) else None
        self.managed: ManagedPrompt | None = None
        # A managed prompt, in a suite that is validated without keys.
        self.unread = False
        if isinstance(prompt.raw, list) and not is_chat(prompt.raw):
            raise prompt.error(
                "a prompt is text or chat messages", "Give each message a `role` and `content`."
            )
        if file.raw is not None:
            if prompt.raw is not None:
                raise file.error("there is both a `prompt` and a `prompt_file`", "Keep one of them.")
            text = read_text(file.path())
            self.contents = {"prompt_file": digest(text)}
            self._prompt = Template(text, shown(file.path()), _NAMES)
        if isinstance(prompt.raw, dict):
            from gatewright.hosted.prompts import resolve_prompt

            managed = self.managed = resolve_prompt(prompt, environment)
            self.unread = managed is None
            self.contents = {"prompt": digest(managed and [managed.name, managed.version, managed.content])}

    @property
    def uses_input(self) -> bool:
        prompt = self.managed or self._prompt
        return prompt is None or any(each and each.names for each in (prompt, self._system))

    def messages(self, input: Any) -> Messages:
        values = {"input": input}
        prompt: Any
        if self.managed:
            prompt = self.managed.render(input)
        else:
            prompt = self._prompt.render(values) if self._prompt else input
        messages = prompt if is_chat(prompt) else [{"role": "user", "content": prompt}]
        if self._system:
            messages = [{"role": "system", "content": self._system.text(values)}, *messages]
        return [_with_text(message) for message in messages]


def _with_text(message: dict[str, Any]) -> dict[str, Any]:
    """Content that is data goes as its JSON, unless it is a provider's list of typed parts."""
    content = message.get("content")
    parts = (
        content and isinstance(content, list) and all(isinstance(p, dict) and "type" in p for p in content)
    )
    return (
        message
        if content is None or isinstance(content, str) or parts
        else message | {"content": as_text(content)}
    )
