"""Saved answers, which stand in for a target."""

import re
from pathlib import Path
from typing import Any

from gatewright.core.answer import Answer, ToolCall
from gatewright.core.digest import digest, digest_of_set
from gatewright.core.tool_calls import tool_calls
from gatewright.datasets.spool import Spool
from gatewright.datasets.trial_rows import TRIAL_FIELDS, trial_rows
from gatewright.files.layout import Layout
from gatewright.files.records import Records, read_records
from gatewright.files.values import BadValueError, Numbers, json_cell, quoted

_LAYOUT = Layout(
    fields=TRIAL_FIELDS | {"output": ("output",), "tools": ("tools", "tool_calls"), "context": ("context",)},
    required=("id", "output"),
    remedy="A recording has `id` and `output`, and optionally `repeat`. An output may be null.",
    typed=("id", "output"),
)
_JSON_LIST = re.compile(r"""\s*\[\s*["{\]]""")
_TOOLS_EXAMPLE = '["search", {"name": "refund", "arguments": {"order": 7}}]'


class Recording(Spool[Answer]):
    """`repeats` is the most that any case has. `digest` ignores the order of rows and the file's format."""

    def __init__(self, records: Records) -> None:
        super().__init__(Answer, records.where)
        by_repeat: dict[int, dict[str, int]] = {}
        digests = []
        self.has_tools = False
        for line, case_id, repeat, cost, latency, values in trial_rows(records, Numbers(records)):
            output, tools, context = values[4:]
            self.has_tools |= tools is not None
            try:
                answer = Answer(
                    output,
                    tools=_tools(tools, records.is_table),
                    context=_context(context, records.is_table),
                    cost_usd=cost,
                    cost_source="unknown" if cost is None else "provider",
                    latency_ms=latency,
                )
            except BadValueError as error:
                raise error.at(records.where(line)) from None
            by_repeat.setdefault(repeat or 0, {})[case_id] = len(self)
            self._append(answer, line)
            digests.append(digest((case_id, output, answer.tools, answer.context, cost, latency)))
        self._flush()
        first = 0 if 0 in by_repeat else 1
        self._positions = {repeat - first: positions for repeat, positions in by_repeat.items()}
        self.repeats = max(self._positions) + 1
        self.digest = digest(
            {
                str(repeat): digest_of_set(digests[position] for position in positions.values())
                for repeat, positions in self._positions.items()
            }
        )

    def answer(self, case_id: str, repeat: int) -> Answer | None:
        """None if it was not recorded. `repeat` counts from 0, wherever the file starts."""
        position = self._positions.get(repeat, {}).get(case_id)
        return None if position is None else self[position]


def load_recording(path: Path) -> Recording:
    return Recording(read_records(path, _LAYOUT))


def _tools(value: Any, is_table: bool) -> list[ToolCall]:
    if is_table and value and value.lstrip().startswith(("[", "{")):
        value = json_cell(value, "tools", _TOOLS_EXAMPLE)
    elif isinstance(value, str):
        value = [name.strip() for name in value.split(",") if name.strip()]
    try:
        return tool_calls(value)
    except ValueError:
        raise BadValueError(
            f"a tool call in {quoted(value)} has no name", f"Write tools like {_TOOLS_EXAMPLE}."
        ) from None


def _context(value: Any, is_table: bool) -> list[Any]:
    """A cell that is no JSON list, such as `[1] The policy says`, is one passage."""
    if is_table and value and _JSON_LIST.match(value):
        value = json_cell(value, "context", '["first passage", "second passage"]')
    return _listed(value)


def _listed(value: Any) -> list[Any]:
    if value is None or value == "":
        return []
    return value if isinstance(value, list) else [value]
