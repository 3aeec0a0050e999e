"""Edits to the items of a YAML list, which leave comments, anchors and spellings alone."""

from collections.abc import Iterator
from typing import Any

from ruamel.yaml import events

from gatewright.files.editing.edits import LINE_END, Edit, Rows, insertion, line_starts
from gatewright.files.layout import Layout
from gatewright.files.yaml_syntax import parse_events

# The parser's events for one value.
Events = list[Any]


def yaml_edits(text: str, layout: Layout, field: str, rows: Rows) -> Iterator[Edit]:
    stream = parse_events(LINE_END.sub("\n", text))
    whole = next(event for event in stream if isinstance(event, events.SequenceStartEvent))
    editor = _Editor(text, layout, field)
    for item, (_, value) in zip(_children(stream), rows, strict=False):
        if value is None or isinstance(item[0], events.AliasEvent):
            continue
        if isinstance(item[0], events.ScalarEvent):
            yield editor.wrapped(item[0], value, in_flow=bool(whole.flow_style))
        else:
            yield editor.extended(item, value)


def _children(stream: Iterator[Any]) -> Iterator[Events]:
    """The values up to the end of the collection that has begun."""
    child, depth = [], 0
    for event in stream:
        depth += isinstance(event, events.CollectionStartEvent) - isinstance(event, events.CollectionEndEvent)
        if depth < 0:
            return
        child.append(event)
        if depth == 0:
            yield child
            child = []


class _Editor:
    def __init__(self, text: str, layout: Layout, field: str) -> None:
        self._text, self._layout, self._field = text, layout, field
        self._starts = line_starts(text)
        self._newline = found[0] if (found := LINE_END.search(text)) else "\n"

    def wrapped(self, scalar: Any, value: str, *, in_flow: bool) -> Edit:
        """Plain text becomes a mapping."""
        start, end = self._at(scalar.start_mark), self._at(scalar.end_mark)
        bare, member = f"{self._layout.bare}: ", f"{self._field}: {value}"
        if in_flow:
            return Edit(start, end, f"{{{bare}{self._text[start:end]}, {member}}}")
        typed, indent = self._text[start:end], " " * scalar.start_mark.column
        deeper = LINE_END.sub(r"\g<0>  ", typed.rstrip()) + typed[len(typed.rstrip()) :]
        return Edit(start, end, f"{member}{self._newline}{indent}{bare}{deeper}")

    def extended(self, mapping: Events, value: str) -> Edit:
        children = list(_children(iter(mapping[1:])))
        keys = [key[0] for key in children[::2]]
        for key, old in zip(keys, children[1::2], strict=True):
            if self._layout.field_named(getattr(key, "value", "")) == self._field:
                return self._replaced(key, old[0], value)
        member, indent = f"{self._field}: {value}", " " * keys[0].start_mark.column
        last = next(event for event in reversed(children[-1]) if self._is_written(event) or _is_scalar(event))
        if not self._is_written(last) or getattr(last, "style", None) in ("|", ">"):
            # Such a value has no end that can be relied on, so the new key goes before it.
            gap = ", " if mapping[0].flow_style else self._newline + indent
            return insertion(self._at(keys[-1].start_mark), member + gap)
        if mapping[0].flow_style:
            return insertion(self._at(last.end_mark), f", {member}")
        line_end = LINE_END.search(self._text, self._at(last.end_mark))
        return insertion(line_end.start() if line_end else len(self._text), self._newline + indent + member)

    def _replaced(self, key: Any, old: Any, value: str) -> Edit:
        if self._is_written(old):
            return Edit(self._at(old.start_mark), self._at(old.end_mark), value)
        return insertion(self._text.find(":", self._at(key.end_mark)) + 1, f" {value}")

    def _is_written(self, event: Any) -> bool:
        """An empty value and the end of an indented block take up no text."""
        return self._at(event.end_mark) > self._at(event.start_mark)

    def _at(self, mark: Any) -> int:
        return (
            int(self._starts[mark.line] + mark.column) if mark.line < len(self._starts) else len(self._text)
        )


def _is_scalar(event: Any) -> bool:
    return isinstance(event, events.ScalarEvent)
