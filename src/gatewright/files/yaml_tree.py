"""Builds data from a YAML parser's events. Nothing is ever constructed from a tag."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from ruamel.yaml import events

from gatewright.core.errors import InputError
from gatewright.files.limits import MAX_ALIASED_BYTES, MAX_DEPTH, MB, too_deep

QUOTE_TEMPLATES = 'Quote a value that holds a template, like "{{ input }}".'

_BYTES_PER_VALUE = 50
_CORE_TAG = "tag:yaml.org,2002:"
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,300})(\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]+)?")


class Node(Struct, gc=False):
    """A value and its line. `spelling` is set for a scalar that is not text.

    `size` and `depth` are those of the value with all its aliases written out.
    """

    value: Any
    line: int
    size: int = _BYTES_PER_VALUE
    depth: int = 0
    spelling: str | None = None
    children: "dict[str, Node] | list[Node] | None" = None

    def child(self, key: str | int) -> "Node | None":
        if isinstance(self.children, dict):
            return self.children.get(str(key))
        if self.children and isinstance(key, int) and 0 <= key < len(self.children):
            return self.children[key]
        return None


class TreeBuilder:
    """`repair` is applied to the text of every scalar."""

    def __init__(self, next_event: Callable[[], Any], name: str, repair: Callable[[str], str]) -> None:
        self._next, self._name, self._repair = next_event, name, repair
        self._anchors: dict[str, Node] = {}
        self._aliased = 0

    def document(self) -> Node:
        """The one document that holds something: a stray `---` at either end is harmless."""
        root = Node(None, 1)
        while not isinstance(event := self._next(), events.StreamEndEvent):
            if isinstance(event, events.DocumentStartEvent):
                node = self._node(self._next(), 0)
                if node.value is None:
                    continue
                if root.value is not None:
                    problem = "a second YAML document starts here"
                    raise self._error(event, problem, "Remove the `---` and keep one document in the file.")
                root = node
        return root

    def _node(self, event: Any, depth: int) -> Node:
        if isinstance(event, events.AliasEvent):
            return self._alias(event, depth)
        if isinstance(event, events.ScalarEvent):
            node = self._scalar(event)
        elif depth >= MAX_DEPTH:
            raise too_deep(self._where(event))
        elif isinstance(event, events.SequenceStartEvent):
            node = self._sequence(event, depth + 1)
        else:
            node = self._mapping(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, event: Any, depth: int) -> Node:
        node = self._anchors.get(event.anchor)
        if node is None:
            problem = f"the alias *{event.anchor} has no finished anchor before it"
            raise self._error(
                event, problem, f"Define &{event.anchor} above, or quote text that starts with *."
            )
        self._aliased += node.size
        if self._aliased > MAX_ALIASED_BYTES:
            problem = f"the aliases expand to more than {MAX_ALIASED_BYTES // MB} MB"
            raise self._error(event, problem, "Use fewer aliases inside one another.")
        if depth + node.depth > MAX_DEPTH:
            raise too_deep(self._where(event))
        return replace(node, line=event.start_mark.line + 1)

    def _scalar(self, event: Any) -> Node:
        text = self._repair(event.value)
        tag = self._tag(event, ("str", "int", "float", "bool", "null"))
        is_text = tag == "str" if tag else bool(event.style)
        value = text if is_text else _resolved(text)
        spelling = None if value is text else text
        return Node(value, event.start_mark.line + 1, _BYTES_PER_VALUE + len(text), 0, spelling)

    def _sequence(self, start: Any, depth: int) -> Node:
        self._tag(start, ("seq",))
        items = []
        while not isinstance(event := self._next(), events.SequenceEndEvent):
            items.append(self._node(event, depth))
        return _collection([item.value for item in items], start, items)

    def _mapping(self, start: Any, depth: int) -> Node:
        self._tag(start, ("map",))
        own: dict[str, Node] = {}
        sources: list[dict[str, Node]] = []
        while not isinstance(event := self._next(), events.MappingEndEvent):
            key = self._key(event, depth)
            if key in own:
                problem = f"the key {key!r} is typed twice, here and on line {own[key].line}"
                raise self._error(event, problem, "Remove one of them, or join them.")
            node = self._node(self._next(), depth)
            if key == "<<" and not getattr(event, "style", None):
                sources += self._merged(node, event)
            else:
                node.line = event.start_mark.line + 1
                own[key] = node
        children = own
        if sources:  # the first to have a key wins
            children = {key: node for each in [*sources[::-1], own] for key, node in each.items()}
        return _collection({key: node.value for key, node in children.items()}, start, children)

    def _key(self, event: Any, depth: int) -> str:
        if isinstance(event, events.MappingStartEvent):
            raise self._error(event, "YAML reads an unquoted {{ as a mapping inside a key", QUOTE_TEMPLATES)
        node = self._node(event, depth)
        if node.children is not None:
            raise self._error(event, "a key cannot be a list or a mapping", "Quote it if it is text.")
        if str(node.value).startswith("\xa0"):
            raise self._error(event, "this line is indented with no-break spaces", "Use ordinary spaces.")
        return str(node.value) if node.spelling is None else node.spelling

    def _merged(self, node: Node, event: Any) -> Iterator[dict[str, Node]]:
        for source in node.children if isinstance(node.children, list) else [node]:
            if not isinstance(source.children, dict):
                raise self._error(event, "`<<` merges mappings only", "Give it the alias of a mapping.")
            yield source.children

    def _tag(self, event: Any, known: tuple[str, ...]) -> str | None:
        if event.tag is None:
            return None
        tag = str(event.tag).removeprefix(_CORE_TAG)
        if tag not in known:
            problem = f"the tag {str(event.tag).replace(_CORE_TAG, '!!')} is not supported"
            raise self._error(event, problem, "Remove it, or quote text that starts with !.")
        return tag

    def _where(self, event: Any) -> str:
        return f"{self._name}:{event.start_mark.line + 1}"

    def _error(self, event: Any, problem: str, fix: str) -> InputError:
        return InputError(self._where(event), problem, fix)


def _collection(value: Any, start: Any, children: dict[str, Node] | list[Node]) -> Node:
    size, depth = _BYTES_PER_VALUE, 0
    if isinstance(children, dict):
        size += sum(map(len, children))
    for node in children.values() if isinstance(children, dict) else children:
        size += node.size
        depth = max(depth, node.depth)
    return Node(value, start.start_mark.line + 1, size, depth + 1, None, children)


def _resolved(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    match = _NUMBER.fullmatch(text)
    if match is None:
        return text
    if match.lastindex is None:
        return int(text)
    return number if math.isfinite(number := float(text)) else text
