"""`tools`: which tools the app called, in what order, and with which arguments."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from gatewright.checks.base import Argument, Check, CheckSettings, Score
from gatewright.checks.values import same_json
from gatewright.core.answer import Answer, ToolCall
from gatewright.core.case import Case
from gatewright.core.errors import did_you_mean
from gatewright.core.text import as_text
from gatewright.core.tool_calls import tool_calls
from gatewright.suite.section import Section
from gatewright.targets import Host

_CALL_KEYS = ("name", "arguments", "args", "input", "function", "type", "id")


class ToolsSettings(CheckSettings):
    tools: Any = Field(description="A name, {name, arguments}, or a list. Default: the case's `expected`.")
    match: Literal["exact", "contains", "ordered", "forbidden"] = Field(
        "exact", description="These tools and no others; at least these; these in order; or none of these."
    )


class Tools(Check):
    settings_type = ToolsSettings
    needs_tools = True

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        settings = section.parse(ToolsSettings)
        self._match = settings.match
        self.expects_calls = settings.match != "forbidden" and not settings.negate
        self._argument = Argument(section["tools"])

    def validate(self, case: Case) -> None:
        if not self.wanted(case) and self._match != "exact":
            problem = f"`match: {self._match}` with no tools cannot fail"
            raise self._argument.section.error(problem, "Name a tool, or use `match: exact` to require none.")

    def score(self, answer: Answer, case: Case) -> Score:
        wanted = self.wanted(case)
        if _RULES[self._match](wanted, answer.tools):
            return Score(1)
        return Score(0, f"called {_listed(answer.tools)}; {self._match}: {_listed(wanted)}")

    def routing(self, calls: Sequence[ToolCall], case: Case) -> tuple[bool, bool]:
        """Whether the calls are exactly those wanted, and whether they contain them."""
        wanted = self.wanted(case)
        return _exact(wanted, calls), _contains(wanted, calls)

    def wanted(self, case: Case) -> list[ToolCall]:
        given = self._argument.of(case)
        if isinstance(given, str):
            given = [name.strip() for name in given.split(",") if name.strip()]
        for call in given if isinstance(given, list) else [given]:
            # A misspelt `arguments` would otherwise accept any.
            for key in call if isinstance(call, dict) else ():
                if key not in _CALL_KEYS:
                    raise self._argument.section.error(
                        f"unknown key {key!r}", did_you_mean(key, _CALL_KEYS[:2])
                    )
        try:
            return tool_calls(given)
        except ValueError as error:
            raise self._argument.section.error(
                f"`tools` cannot check {as_text(given)}", f"{error}."
            ) from None


def _fits(wanted: ToolCall, call: ToolCall) -> bool:
    return wanted.name == call.name and (
        wanted.arguments is None or _within(wanted.arguments, call.arguments)
    )


def _within(wanted: Any, given: Any) -> bool:
    """Arguments that the check does not name may be anything."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(key in given and _within(value, given[key]) for key, value in wanted.items())
    # A table gives `7` as text.
    return same_json(wanted, given) or (isinstance(wanted, str) and wanted == as_text(given))


def _contains(wanted: Sequence[ToolCall], calls: Sequence[ToolCall]) -> bool:
    """Each wanted call has a call of its own (a bipartite matching, by augmenting paths)."""
    owner: dict[int, ToolCall] = {}

    def place(want: ToolCall, tried: set[int]) -> bool:
        # Free calls first, which nearly always spares moving another.
        for index in sorted(range(len(calls)), key=owner.__contains__):
            if index not in tried and _fits(want, calls[index]):
                tried.add(index)
                if index not in owner or place(owner[index], tried):
                    owner[index] = want
                    return True
        return False

    return all(place(want, set()) for want in wanted)


def _exact(wanted: Sequence[ToolCall], calls: Sequence[ToolCall]) -> bool:
    return _contains(wanted, calls) and all(any(_fits(want, call) for want in wanted) for call in calls)


def _ordered(wanted: Sequence[ToolCall], calls: Sequence[ToolCall]) -> bool:
    remaining = iter(calls)
    return all(any(_fits(want, call) for call in remaining) for want in wanted)


def _forbidden(wanted: Sequence[ToolCall], calls: Sequence[ToolCall]) -> bool:
    return not any(_fits(want, call) for want in wanted for call in calls)


_RULES = {"exact": _exact, "contains": _contains, "ordered": _ordered, "forbidden": _forbidden}


def _listed(calls: Sequence[ToolCall]) -> str:
    shown = [
        call.name if call.arguments is None else f"{call.name}({as_text(call.arguments)})" for call in calls
    ]
    return ", ".join(shown) or "no tool"
