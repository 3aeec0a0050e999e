"""What each of a trial's attempts sent and got back. The store keeps no requests, so they are made again."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any, NamedTuple

from gatewright.core.answer import ToolCall, Turn
from gatewright.core.errors import InputError
from gatewright.core.redaction import Redactor
from gatewright.core.text import as_text, shortened
from gatewright.core.trial import Trial
from gatewright.runner.conversation import calls_for
from gatewright.targets import Target

# Keeps a trial within Langfuse's 5 MB for a request, however its text is escaped.
MAX_CONTENT_CHARS = 100_000


class Exchange(NamedTuple):
    input: str | None = None
    output: str | None = None


def exchanges_of(target: Target, input: Any, trial: Trial, redactor: Redactor) -> Iterator[Exchange]:
    """One for each attempt. They share the room for one input and one answer.

    `input` has been redacted, so a template cannot reword a secret of the case's past the redactor.
    """
    limit, turn = MAX_CONTENT_CHARS // len(trial.attempts), 0
    turns = trial.turns or (Turn(input, trial.output, trial.tool_calls),)
    sent = []
    # Redaction may have taken what the script or the template needs. Then the input stands in.
    with suppress(InputError):
        inputs = _histories(input, turns) if target.live else [input]
        sent = [excerpt(_prompted(target, each, redactor), limit) for each in inputs]
    sent += [excerpt(input, limit) for _ in turns[len(sent) :]]
    for attempt in trial.attempts[:-1]:
        answered = attempt.error_category is None
        reply = said(turns[turn].output, turns[turn].tools) if answered else None
        yield Exchange(sent[turn], excerpt(reply, limit))
        turn += answered
    yield Exchange(sent[turn], excerpt(said(trial.output, turns[-1].tools), limit))


def said(output: Any, tools: Sequence[ToolCall]) -> Any:
    """A reply that only calls tools is shown by those."""
    return list(map(asdict, tools)) if tools and output in (None, "") else output


def excerpt(value: Any, limit: int = MAX_CONTENT_CHARS) -> str | None:
    return None if value is None else shortened(as_text(value), limit)


def _histories(input: Any, turns: Sequence[Turn]) -> Iterator[Any]:
    """The input of each turn that was reached: the script so far, with the app's replies in it."""
    scripted = calls_for(input)
    history = scripted[0]
    yield history
    for before, now, turn in zip(scripted, scripted[1:], turns[:-1], strict=False):
        reply = {"role": "assistant", "content": as_text(said(turn.output, turn.tools))}
        history = [*history, reply, *now[len(before) :]]
        yield history


def _prompted(target: Target, input: Any, redactor: Redactor) -> Any:
    """A prompt may hold secrets of its own."""
    request = target.prompted(input)
    return input if request is input else redactor.data(request)
