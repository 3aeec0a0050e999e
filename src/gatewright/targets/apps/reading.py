"""`read:` says where in an app's reply each part of an answer is."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

from pydantic import Field

from gatewright.suite.patterns import compile_path
from gatewright.suite.section import Section, Settings

_NAME = r"[A-Za-z_]\w*"
_PLAIN_PATH = re.compile(rf"{_NAME}(?:\.{_NAME}|\[\d+\])*", re.ASCII)
_PATHS_SHOWN, _LEVELS_SHOWN = 20, 5
_KINDS_CACHED = 256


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


class Probe(NamedTuple):
    """Looks for one part in the data of one kind of event. With `whole`, it stands for the event itself."""

    part: str
    find: Callable[[Any], Any]
    whole: bool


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

    def find(self, data: Any) -> Any:
        return self._search(data) if self._search else _follow(self._steps, data)

    def probe(self, part: str, event: str) -> Probe | None:
        """None if it can find nothing in such an event."""
        whole = self.text in (event, f'"{event}"')
        if search := self._search:
            return Probe(part, lambda data: search({event: data}), whole)
        return Probe(part, partial(_follow, self._steps[1:]), whole) if self._steps[0] == event else None


def _follow(steps: list[str | int], data: Any) -> Any:
    for step in steps:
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
        self.probes_for = lru_cache(_KINDS_CACHED)(self._probes_for)

    def _probes_for(self, event: str) -> list[Probe]:
        return [probe for part, each in self.parts.items() if (probe := each.probe(part, event))]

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
