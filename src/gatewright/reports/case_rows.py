"""The data of the page's case browser: a compact row per case, within limits, in flat memory."""

import json
from collections.abc import Iterator
from itertools import islice
from tempfile import TemporaryFile
from typing import Any, Literal

import msgspec

from gatewright.core.answer import Effect, ModelCall, ToolCall, Turn
from gatewright.core.case import Case
from gatewright.core.numbers import dollars, duration
from gatewright.core.result import Result
from gatewright.core.text import as_text, json_line
from gatewright.core.trial import BASELINE, Attempt, Trial
from gatewright.policy.ledger import cut_off_baseline
from gatewright.policy.stability import TIE, disagree
from gatewright.reports.escaping import HIDDEN
from gatewright.reports.repeats import MAX_REPEATS, of_all_repeats, telling_repeats

MAX_CASES = 20_000
MAX_BYTES = 40_000_000
MAX_TEXT = 10_000

# Without a baseline, a scored case is "passed" or "failed".
Change = Literal["worse", "better", "same", "missing", "passed", "failed"]
# In a run too large for the page, earlier groups keep their place. No failed case is past the second.
_GROUPS: dict[Change, int] = {"worse": 0, "failed": 1, "missing": 2, "better": 3, "same": 4, "passed": 4}


def standing(trials: list[Trial], candidate: str, compared: bool) -> tuple[Change, bool]:
    """How a case's mean quality moved, and whether any of the candidate's trials was not accepted."""
    before = after = 0.0
    before_count = after_count = 0
    failed = unscored = False
    for trial in trials:
        quality = trial.quality
        if trial.arm == candidate:
            if trial.accepted is False:
                failed = True
            elif trial.accepted is None:
                unscored = True
            if quality is not None:
                after += quality
                after_count += 1
        elif quality is not None and trial.arm == BASELINE and not cut_off_baseline(trial):
            before += quality
            before_count += 1
    if not compared:
        return "failed" if failed else "missing" if unscored or not after_count else "passed", failed
    if not (before_count and after_count):
        return "missing", failed
    difference = after / after_count - before / before_count
    return "worse" if difference < -TIE else "better" if difference > TIE else "same", failed


def _repeats_disagree(trials: list[Trial]) -> bool:
    scores: dict[str, list[float]] = {}
    for trial in trials:
        if trial.quality is not None and not cut_off_baseline(trial):
            scores.setdefault(trial.arm, []).append(trial.quality)
    return any(map(disagree, scores.values()))


class CaseRows:
    """Rows wait in a temporary file per group, since the last case of a run may be the one that matters."""

    def __init__(self, result: Result) -> None:
        self._arms = {name: index for index, name in enumerate(result.distinct_arms)}
        self._candidate = result.candidate_arm
        self._any_unstable = any(arm.unstable and arm.unstable.count for arm in result.arms.values())
        self._compared = result.comparison is not None
        groups = max(_GROUPS.values()) + 1
        self._files = [TemporaryFile() for _ in range(groups)]  # noqa: SIM115
        self._cases, self._bytes = [0] * groups, [0] * groups
        self._open_groups = groups
        self.totals: dict[str, int] = dict.fromkeys([*_GROUPS, "unstable"], 0)

    def add(self, case: Case, trials: list[Trial], change: Change, failed: bool) -> None:
        self.totals[change] += 1
        group = _GROUPS[change]
        if failed and change != "failed":
            self.totals["failed"] += 1
            group = min(group, 1)
        unstable = self._any_unstable and _repeats_disagree(trials)
        if unstable:
            self.totals["unstable"] += 1
            group = min(group, _GROUPS["better"])
        if group >= self._open_groups:
            return
        row = json_line(self._row(case, trials, change, failed, unstable)).replace(b"<", b"\\u003c")
        self._bytes[group] += self._files[group].write(b"," + row + b"\n")
        self._cases[group] += 1
        self._close_full_groups()

    @property
    def any(self) -> bool:
        return any(self.totals.values())

    def json_chunks(self) -> Iterator[str]:
        """A JSON array with no `<` in it: a header, then the rows that fit, by group."""
        header = {
            "arms": list(self._arms),
            "candidate": self._candidate,
            "compared": self._compared,
            "totals": self.totals,
            "hidden": HIDDEN,
            "limits": {"cases": MAX_CASES, "bytes": MAX_BYTES},
        }
        yield "[" + json.dumps(header).replace("<", "\\u003c")
        rows = islice(self._rows_that_fit(), MAX_CASES)
        while batch := b"".join(islice(rows, 16)):
            yield batch.decode()
        yield "]"

    def close(self) -> None:
        for file in self._files:
            file.close()

    def _close_full_groups(self) -> None:
        """Spare the work on a row that could only stand after the page is full."""
        while (
            sum(self._cases[: self._open_groups]) >= MAX_CASES
            or sum(self._bytes[: self._open_groups]) >= MAX_BYTES
        ):
            self._open_groups -= 1

    def _rows_that_fit(self) -> Iterator[bytes]:
        room = MAX_BYTES
        for file in self._files:
            file.seek(0)
            for row in file:
                yield row
                room -= len(row)
                if room <= 0:
                    return

    def _row(
        self, case: Case, trials: list[Trial], change: Change, failed: bool, unstable: bool
    ) -> tuple[Any, ...]:
        """`readCase` and `readTrial` in static/detail.js name these positions."""
        whole = None
        if len(trials) > MAX_REPEATS * len(self._arms):
            whole, trials = of_all_repeats(trials, list(self._arms)), telling_repeats(trials, self._candidate)
        return (
            _text(case.id),
            change,
            failed,
            unstable,
            _text(case.input),
            _text(case.expected),
            case.metadata and {key: _text(value) for key, value in case.metadata.items()},
            [
                (
                    self._arms.get(trial.arm),
                    trial.repeat,
                    trial.quality,
                    trial.accepted,
                    _text(trial.output),
                    trial.scores,
                    trial.passed,
                    trial.latency_ms,
                    trial.cost_usd,
                    _details(trial),
                )
                for trial in trials
            ],
            whole,
        )


def _details(trial: Trial) -> dict[str, Any]:
    """What most trials lack."""
    details: dict[str, Any] = {}
    if trial.error:
        details["error"] = _text(f"{trial.error_category or trial.status}: {trial.error}")
    if trial.notes:
        details["notes"] = {name: _text(note) for name, note in trial.notes.items()}
    if trial.labels:
        details["labels"] = trial.labels
    if trial.turns:
        details["turns"] = list(map(_turn, trial.turns))
    if trial.tools or trial.tool_calls:
        details["tools"] = _text("\n".join(map(_call, trial.tool_calls) if trial.tool_calls else trial.tools))
    if trial.context:
        details["context"] = _text(trial.context)
    if trial.reasoning:
        details["reasoning"] = _text(trial.reasoning)
    if trial.served_model:
        details["model"] = _text(trial.served_model)
    if trial.redacted:
        details["redacted"] = True
    return details | _calls(trial)


def _calls(trial: Trial) -> dict[str, Any]:
    """How the answer came about."""
    details: dict[str, Any] = {}
    if trial.effects:
        details["effects"] = _text("\n".join(map(_effect, trial.effects)))
    if trial.model_calls:
        details["calls"] = _text("\n".join(map(_model_call, trial.model_calls)))
    if trial.judge_attempts:
        details["judges"] = _text("\n".join(map(_judge_call, trial.judge_attempts)))
    if trial.load:
        details["sent"] = (
            f"{_text(trial.phase)} at {trial.load.sent_s:,.1f} s, {trial.load.in_flight:,} in flight"
        )
    if trial.attempts and (origin := _origin(trial.attempts[-1])):
        details["origin"] = origin
    if len(trial.attempts) > 1:
        details["attempts"] = [
            (_route(attempt), attempt.latency_ms, _text(attempt.error)) for attempt in trial.attempts
        ]
    return details


def _origin(attempt: Attempt) -> str:
    fallback = f"fallback {attempt.fallback_depth}" if attempt.fallback_depth else ""
    return _dotted(fallback, "cached" if attempt.cached else "")


def _route(attempt: Attempt) -> str:
    served = attempt.served_model not in (None, attempt.model) and f"served by {attempt.served_model}"
    return _dotted(attempt.model or attempt.provider, served or "", _origin(attempt))


def _judge_call(attempt: Attempt) -> str:
    cost = "cost unknown" if attempt.cost_usd is None else dollars(attempt.cost_usd)
    return _dotted(_route(attempt), cost, attempt.error or "")


def _turn(turn: Turn) -> tuple[str | None, ...]:
    return _text(turn.user), _text(turn.output), _text("\n".join(map(_call, turn.tools)))


def _effect(effect: Effect) -> str:
    return _dotted(effect.name, effect.detail, "blocked" if effect.blocked else "stand-in ran")


def _model_call(call: ModelCall) -> str:
    tokens = f"{call.usage.input_tokens:,} in, {call.usage.output_tokens:,} out" if call.usage else ""
    cost = "cost unknown" if call.cost_usd is None else dollars(call.cost_usd)
    return _dotted(call.model, tokens, "" if call.latency_ms is None else duration(call.latency_ms), cost)


def _dotted(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def _call(call: ToolCall) -> str:
    return call.name if call.arguments is None else f"{call.name}({as_text(call.arguments)})"


def _text(value: Any) -> str | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else msgspec.json.format(json_line(value), indent=2).decode()
    if len(text) <= MAX_TEXT:
        return text
    notice = f"cut at {MAX_TEXT:,} of {len(text):,} characters: see trials.jsonl or the dataset"
    return f"{text[:MAX_TEXT]}\n[{notice}]"
