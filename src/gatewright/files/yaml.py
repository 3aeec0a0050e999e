"""YAML 1.2 as it was typed, with the line of every key."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gatewright.files.limits import MAX_YAML_BYTES
from gatewright.files.text import read_text, shown

if TYPE_CHECKING:
    from gatewright.files.yaml_tree import Node

Keys = Sequence[str | int]


class Document:
    """`data` is plain dicts with text keys, lists and scalars. It is None for an empty file."""

    def __init__(self, name: str, root: "Node") -> None:
        self.name = name
        self.data: Any = root.value
        self._root = root

    def line(self, keys: Keys) -> int:
        """The line of the deepest key or item of this path that exists."""
        node = self._root
        for key in keys:
            child = node.child(key)
            if child is None:
                break
            node = child
        return node.line

    def where(self, keys: Keys) -> str:
        return f"{self.name}:{self.line(keys)}"

    def at(self, keys: Keys) -> Any:
        return self._node(keys).value

    def typed(self, keys: Keys) -> Any:
        """The value at this path, where `1.10` and `True`, alone or in a list, stay the typed text."""
        node = self._node(keys)
        if isinstance(node.children, list):
            return [_as_typed(item) for item in node.children]
        return _as_typed(node)

    def _node(self, keys: Keys) -> "Node":
        node = self._root
        for key in keys:
            child = node.child(key)
            if child is None:
                raise KeyError(key)
            node = child
        return node


def load_yaml(path: Path) -> Document:
    from gatewright.files.yaml_syntax import parse  # Only who reads YAML pays for importing its parser.

    name = shown(path)
    return Document(name, parse(read_text(path, MAX_YAML_BYTES), name))


def _as_typed(node: "Node") -> Any:
    if node.spelling is None or node.spelling in ("", "~", json.dumps(node.value)):
        return node.value
    return node.spelling
