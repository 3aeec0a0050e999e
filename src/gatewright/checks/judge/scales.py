"""What a judge may reply, and what that is worth. Anything else is no score, never a fail."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gatewright.checks.base import Score, Unscored
from gatewright.core.text import as_text, well_formed

# From the first mark to the last: a reason may hold backticks, and two fences are no JSON.
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_MARKS = (0, 1, 2)


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


@dataclass(frozen=True)
class Labels:
    """One label from a closed list."""

    scores: dict[str, float]

    @property
    def schema(self) -> dict[str, Any]:
        # The reason comes first, so that the label follows from it.
        return _object(reason={"type": "string"}, label={"type": "string", "enum": list(self.scores)})

    @property
    def form(self) -> str:
        return f'{{"reason": <a sentence or two>, "label": <one of {json.dumps(list(self.scores))}>}}'

    def score(self, reply: dict[str, Any]) -> Score | None:
        given = as_text(reply["label"]).strip().casefold() if "label" in reply else None
        label = next((label for label in self.scores if label.strip().casefold() == given), None)
        return None if label is None else Score(self.scores[label], _reason(reply), label)


@dataclass(frozen=True)
class Dimensions:
    """A mark of 0, 1 or 2 for each of several weighted dimensions."""

    weights: dict[str, float]

    @property
    def schema(self) -> dict[str, Any]:
        marks = {name: {"type": "integer", "enum": list(_MARKS)} for name in self.weights}
        return _object(reason={"type": "string"}, scores=_object(**marks))

    @property
    def form(self) -> str:
        marks = ", ".join(f"{json.dumps(name)}: <0, 1 or 2>" for name in self.weights)
        return f'{{"reason": <a sentence or two>, "scores": {{{marks}}}}}'

    def score(self, reply: dict[str, Any]) -> Score | None:
        marks = reply.get("scores")
        if not isinstance(marks, dict) or not all(_is_mark(marks.get(name)) for name in self.weights):
            return None
        total = sum(marks[name] * weight for name, weight in self.weights.items())
        listed = ", ".join(f"{name} {marks[name]}" for name in self.weights)
        return Score(
            total / sum(2 * weight for weight in self.weights.values()), f"{listed}. {_reason(reply)}".strip()
        )


def read_reply(output: Any, scale: Labels | Dimensions, graded: Iterable[Any] = ()) -> Score | Unscored:
    """The reply must be one JSON object, bare or in one Markdown fence."""
    text = as_text(output).strip()
    reply = _parsed(text)
    if reply is None and (fence := _FENCED.search(text)):
        # Prose may quote a verdict that the graded answer wrote for itself.
        quoted = fence[0] != text and any(_squeezed(fence[1]) in _squeezed(each) for each in graded)
        reply = None if quoted else _parsed(fence[1])
    if isinstance(reply, dict) and (score := scale.score(reply)):
        return score
    return Unscored(f"the judge's reply is not a valid verdict: {text}")


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_unambiguous, strict=False)
    except (ValueError, RecursionError):
        return None


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return members


def _squeezed(value: Any) -> str:
    return "".join(as_text(value).split())


def _is_mark(value: Any) -> bool:
    return not isinstance(value, bool) and value in _MARKS


def _reason(reply: dict[str, Any]) -> str:
    return well_formed(as_text(reply.get("reason") or ""))
