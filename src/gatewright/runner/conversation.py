"""Scripted conversations: a case whose input is `{turns: [...]}` is a call for each of the user's turns."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import asdict, replace
from itertools import accumulate
from typing import Any

from gatewright.core.answer import Answer, Turn, known_sum
from gatewright.core.errors import InputError
from gatewright.core.failure import Failure
from gatewright.core.text import as_text, well_formed
from gatewright.runner.budget import Hold
from gatewright.runner.caller import Call, Caller
from gatewright.targets import Request

MAX_TURNS = 100
Message = dict[str, Any]
_ROLES = ("system", "developer", "user", "assistant", "tool")


def script_of(input: Any) -> list[Message] | None:
    """The scripted messages. A turn is the user's text, or a message such as a system prompt."""
    if not (isinstance(input, dict) and input.keys() == {"turns"}):
        return None
    turns = input["turns"] if isinstance(input["turns"], list) and None not in input["turns"] else []
    script = [
        turn if isinstance(turn, dict) else {"role": "user", "content": as_text(turn)} for turn in turns
    ]
    valid = all(message.get("role") in _ROLES and "content" in message for message in script)
    if not (valid and 0 < len(script) <= MAX_TURNS and script[-1]["role"] == "user"):
        fix = f"List up to {MAX_TURNS} texts or {{role, content}} messages, ending with the user's."
        raise InputError("", "`turns` is not a script of a conversation", fix)
    return script


def calls_for(input: Any) -> list[Any]:
    """The input of each call that a case takes, as far as it is known before the app has replied."""
    return [input] if (script := script_of(input)) is None else list(accumulate(_portions(script)))


def user_turns(script: list[Message]) -> list[Any]:
    """What each reply answers: the user's text or, where scripted messages lead up to it, all of them."""
    return [portion[0]["content"] if len(portion) == 1 else portion for portion in _portions(script)]


async def converse(caller: Caller, request: Request, hold: Hold) -> Call:
    """A turn that fails ends the conversation, and is the trial's failure."""
    if not caller.target.live or (script := script_of(request.input)) is None:
        return await caller.call(request, hold)
    history: list[Message] = []
    calls: list[Call] = []
    answers: list[Answer] = []
    for portion in _portions(script):
        history += portion
        calls.append(call := await caller.call(replace(request, input=deepcopy(history)), hold))
        if not isinstance(call.result, Answer):
            break
        answers.append(call.result)
        history.append({"role": "assistant", "content": well_formed(_said(call.result))})
    last = calls[-1].result
    result = _joined(answers, script) if isinstance(last, Answer) else _broken_off(last, answers, script)
    attempts = [attempt for call in calls for attempt in call.attempts]
    times = [call.latency_ms for call in calls]
    return Call(result, attempts, known_sum([call.cost_usd for call in calls]), known_sum(times))


def _portions(script: list[Message]) -> Iterator[list[Message]]:
    """The new messages of each call. A user's message whose reply is scripted too is history."""
    start = 0
    for end, message in enumerate(script, 1):
        if message["role"] == "user" and (end == len(script) or script[end]["role"] != "assistant"):
            yield script[start:end]
            start = end


def _said(answer: Answer) -> str:
    """Providers refuse an empty message, so a reply that only calls tools is remembered by those."""
    return as_text(answer.output) or as_text(list(map(asdict, answer.tools)))


def _joined(answers: list[Answer], script: list[Message]) -> Answer:
    """The last output, with the tools, context and usage of all turns."""
    passages = {as_text(passage): passage for answer in answers for passage in answer.context}
    asked = zip(user_turns(script), answers, strict=False)
    return replace(
        answers[-1],
        turns=[Turn(user, answer.output, tuple(answer.tools)) for user, answer in asked],
        tools=[call for answer in answers for call in answer.tools],
        context=list(passages.values()),
        model_calls=[call for answer in answers for call in answer.model_calls],
        usage=known_sum([answer.usage for answer in answers]),
    )


def _broken_off(failure: Failure, answers: list[Answer], script: list[Message]) -> Failure:
    """The turns before the failure stay on record."""
    partial = _joined([*answers, failure.partial or Answer(None)], script)
    return replace(failure, message=f"turn {len(answers) + 1}: {failure.message}", partial=partial)
