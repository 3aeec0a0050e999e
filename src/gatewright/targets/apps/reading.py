"""`read:` says where in an app's reply each part of an answer is."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from pydantic import Field

from gatewright.suite.patterns import compile_path
from gatewright.suite.section import Section, Settings

_NAME = r"[A-Za-z_]\w*"
_PLAIN_PATH = re.compile(rf"{_NAME}(?:\.{_NAME}|\[\d+\])*", re.ASCII)
_PATHS_SHOWN, _LEVELS_SHOWN = 20, 5


class ReadSettings(Settings):
    output: str | None = Field(None, description="The whole answer. Default: the whole reply.")
    delta: str | None = Field(None, description="A piece of a streamed answer.")
    tools: str | None = Field(None, description="Tool calls: names, or mappings with name and arguments.")
    context: str | None = Field(None, description="What the app retrieved.")
    cost: str | None = Field(None, description="The call's cost in USD.")
    usage: str | None = Field(None, description="A mapping with input_tokens and output_tokens.")
    model: str | None = Field(None, description="The model that answered.")
    error: str | None = Field(None, description="A failure. With null, even an `error` field is none.")
    done: str | None = Field(None, description="The event that a complete stream has.")


class Expression:
    """JMESPath. A plain path is followed directly, which matters when it is tried on every token."""

    def __init__(self, section: Section) -> None:
        self.text = str(section.value()).strip()
        self._steps: list[str | int] = []
        self._search: Callable[[Any], Any] | None = None
        if _PLAIN_PATH.fullmatch(self.text):
            self._steps = [int(step) if step.isdigit() else step for step in re.findall(r"\w+", self.text)]
        else:
            self._search = _lenient(self.text, section)

    def may_match(self, event: str) -> bool:
        return not self._steps or self._steps[0] == event

    def names(self, event: str) -> bool:
        """Whether it stands for the whole of this event."""
        return self.text == event or self.text == f'"{event}"'

    def find(self, data: Any) -> Any:
        if self._search:
            return self._search(data)
        for step in self._steps:
            if isinstance(step, str):
                data = data.get(step) if isinstance(data, dict) else None
            else:
                data = data[step] if isinstance(data, list) and step < len(data) else None
        return data


def _lenient(text: str, section: Section) -> Callable[[Any], Any]:
    """An expression also meets the events that it was not written for, and finds nothing in them."""
    from jmespath.exceptions import JMESPathError, JMESPathTypeError

    search = compile_path(text, section.where)
    conditional = "&&" in text

    def find(data: Any) -> Any:
        try:
            found = search(data)
        except JMESPathTypeError:
            return None
        unmet = conditional and found is False
        hollow = isinstance(found, dict) and "{" in text and all(part is None for part in found.values())
        return None if unmet or hollow else found

    try:
        find({})
    except JMESPathError as error:
        raise section.error(f"{text!r} is not a valid JMESPath expression: {error}") from None
    return find


class Reading:
    """`parts` holds the expressions that were given, by their key in `read`."""

    def __init__(self, section: Section) -> None:
        given = section.raw or {}
        self.parts = {part: Expression(section[part]) for part in given if given[part] is not None}
        self.heeds_errors = given.get("error", "") is not None

    def quoted(self, *parts: str) -> str:
        return " and ".join(f"`read.{part}: {self.parts[part].text}`" for part in parts if part in self.parts)


def paths_in(samples: Iterable[Any]) -> str:
    """For whoever must mend an expression: the ones that would find something."""
    paths = dict.fromkeys(path for data in samples for path in islice(_paths(data, "", 0), _PATHS_SHOWN))
    return ", ".join(islice(paths, _PATHS_SHOWN)) or "nothing"


def _paths(data: Any, prefix: str, level: int) -> Iterator[str]:
    if not (data and isinstance(data, dict | list)) or level == _LEVELS_SHOWN:
        yield prefix.removeprefix(".") or "@"
    elif isinstance(data, list):
        yield from _paths(data[0], f"{prefix}[0]", level + 1)
    else:
        for key, item in data.items():
            name = key if re.fullmatch(_NAME, key, re.ASCII) else json.dumps(key)
            yield from _paths(item, f"{prefix}.{name}", level + 1)
