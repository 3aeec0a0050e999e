"""Scripted conversations: a case whose input is `{turns: [...]}` is a call for each of the user's turns."""

from dataclasses import replace
from typing import Any

from gatewright.core.answer import Answer, Turn
from gatewright.core.errors import InputError
from gatewright.core.text import as_text
from gatewright.runner.budget import Hold
from gatewright.runner.caller import Call, Caller, known_sum
from gatewright.targets import Request

MAX_TURNS = 100
Message = dict[str, Any]


def script_of(input: Any) -> list[Message] | None:
    """The scripted messages. A turn is the user's text, or a message such as a system prompt."""
    if not (isinstance(input, dict) and input.keys() == {"turns"}):
        return None
    turns = input["turns"] if isinstance(input["turns"], list) else []
    script = [
        turn if isinstance(turn, dict) else {"role": "user", "content": as_text(turn)} for turn in turns
    ]
    valid = all({"role", "content"} <= message.keys() for message in script)
    if not (valid and 0 < len(script) <= MAX_TURNS and script[-1]["role"] == "user"):
        fix = f"List up to {MAX_TURNS} texts or {{role, content}} messages, ending with the user's."
        raise InputError("", "`turns` is not a script of a conversation", fix)
    return script


def calls_for(input: Any) -> list[Any]:
    """The input of each call that a case takes, as far as it is known before the app has replied."""
    if (script := script_of(input)) is None:
        return [input]
    return [script[:end] for end in range(1, len(script) + 1) if _awaits_reply(script, end - 1)]


async def converse(caller: Caller, request: Request, hold: Hold) -> Call:
    """A turn that fails ends the conversation, and is the trial's failure."""
    if not caller.target.live or (script := script_of(request.input)) is None:
        return await caller.call(request, hold)
    history: list[Message] = []
    calls: list[Call] = []
    turns: list[Turn] = []
    for index, message in enumerate(script):
        history.append(message)
        if _awaits_reply(script, index):
            calls.append(call := await caller.call(replace(request, input=list(history)), hold))
            if not isinstance(call.result, Answer):
                break
            turns.append(Turn(message["content"], call.result.output, tuple(call.result.tools)))
            history.append({"role": "assistant", "content": as_text(call.result.output)})
    answers = [call.result for call in calls if isinstance(call.result, Answer)]
    result = _joined(answers, turns) if len(answers) == len(calls) else calls[-1].result
    attempts = [attempt for call in calls for attempt in call.attempts]
    times = [call.latency_ms for call in calls]
    return Call(result, attempts, known_sum([call.cost_usd for call in calls]), known_sum(times))


def _awaits_reply(script: list[Message], index: int) -> bool:
    """A user's message whose reply is scripted too is history."""
    return script[index]["role"] == "user" and all(
        m["role"] != "assistant" for m in script[index + 1 : index + 2]
    )


def _joined(answers: list[Answer], turns: list[Turn]) -> Answer:
    """The last output, with the tools and usage of all turns."""
    usages = [answer.usage for answer in answers if answer.usage]
    return replace(
        answers[-1],
        turns=turns,
        tools=[call for answer in answers for call in answer.tools],
        model_calls=[call for answer in answers for call in answer.model_calls],
        usage=sum(usages[1:], usages[0]) if len(usages) == len(answers) else None,
    )
