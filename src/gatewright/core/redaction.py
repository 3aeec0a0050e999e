"""Removes secrets. Everything that is stored, shown or exported passes through here first."""

import dataclasses
import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from msgspec.structs import replace

from gatewright.core.answer import Effect, ToolCall
from gatewright.core.case import Case
from gatewright.core.text import map_text, shortened, well_formed
from gatewright.core.trial import Attempt, Trial

MASK = "[REDACTED]"
MAX_MESSAGE_CHARS = 2000

_HEADER_VALUE = r"""["']?\s*[:=]\s*["']?(?:(?i:bearer|basic|token)\s+)?)(?=[^\s"']*[\d=])[\w.~+/=-]{8,}"""
# A cheap substring test guards each pattern, since nearly all text holds none. Group 1 is kept.
_KNOWN_FORMATS = (
    ("sk-", r"()\bsk-(?=[\w-]*[\dA-Z])[\w-]{16,}"),
    ("k_live_", r"()\b[sr]k_live_\w{16,}"),
    ("AKIA", r"()\bAKIA[A-Z0-9]{16}\b"),
    ("ASIA", r"()\bASIA[A-Z0-9]{16}\b"),
    ("AIza", r"()\bAIza[\w-]{30,}"),
    ("_", r"()\b(?:gh[pousr]_|github_pat_|hf_|gsk_)\w{30,}"),
    ("xox", r"()\bxox[abeprs]-[\w-]{10,}"),
    ("eyJ", r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    ("PRIVATE KEY", r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"),
    ("://", r"""(://)(?:[^\s/:@"']*:[^\s/"']+|[\w-]{20,})(?=@)"""),
    ("earer ", r"(\b[Bb]earer )(?=[\w.~+/-]*\d)[\w.~+/=-]{12,}"),
    ("uthorization", r"([Aa]uthorization" + _HEADER_VALUE),
    ("ey", r"((?:api|Api|API)[-_]?[Kk]ey" + _HEADER_VALUE),
    ("API_KEY", r"(API_KEY" + _HEADER_VALUE),
)
_SECRET_NAME = re.compile(
    r"(?:^|[-_])(?:(?:api)?key|token|secret|pass(?:word|wd|phrase)?|credentials?|auth(?:orization)?|cookie|dsn)$"
    r"|secret|password|(?:bearer|access|auth)[-_]token",
    re.IGNORECASE,
)


def names_a_secret(name: str) -> bool:
    """Whether a variable, header or field called `name` holds a credential."""
    return _SECRET_NAME.search(name) is not None


class Redactor:
    """`secrets` maps each value to what stands in its place; `patterns` are the suite's own substitutions."""

    def __init__(self, secrets: Mapping[str, str], patterns: Iterable[Callable[[str], str]] = ()) -> None:
        forms = {form: mask for secret, mask in secrets.items() for form in _spellings(secret)}
        self._secrets = sorted(forms.items(), key=lambda item: -len(item[0]))
        self._patterns = tuple(patterns)

    def text(self, text: str) -> str:
        for secret, mask in self._secrets:
            if secret in text:
                text = text.replace(secret, mask)
        for trigger, pattern in _KNOWN_FORMATS:
            if trigger in text:
                text = re.sub(pattern, rf"\1{MASK}", text)
        for substitute in self._patterns:
            text = substitute(text)
        return well_formed(text)

    def data(self, value: Any) -> Any:
        return map_text(value, self.text)

    def message(self, text: str) -> str:
        # Cut last: half a secret would no longer be recognised.
        return shortened(self.text(text), MAX_MESSAGE_CHARS)

    def case(self, case: Case) -> Case:
        texts = (self.data(case.input), self.data(case.expected))
        metadata, checks = self.data(case.metadata), self.data(case.checks)
        return Case(case.id, *texts, case.split, metadata, checks, case.critical)

    def trial(self, trial: Trial) -> Trial:
        output = self.data(trial.output)
        calls = tuple(ToolCall(self.text(call.name), self.data(call.arguments)) for call in trial.tool_calls)
        context = tuple(map(self.data, trial.context))
        return replace(
            trial,
            output=output,
            tool_calls=calls,
            tools=tuple(call.name for call in calls),
            context=context,
            redacted=trial.redacted
            or (output, calls, context) != (trial.output, trial.tool_calls, trial.context),
            reasoning=trial.reasoning and self.text(trial.reasoning),
            served_model=trial.served_model and self.text(trial.served_model),
            error=trial.error and self.message(trial.error),
            notes=trial.notes and {name: self.message(note) for name, note in trial.notes.items()},
            attempts=tuple(map(self._attempt, trial.attempts)),
            model_calls=tuple(
                dataclasses.replace(call, model=self.text(call.model)) for call in trial.model_calls
            ),
            effects=tuple(map(self.effect, trial.effects)),
        )

    def effect(self, effect: Effect) -> Effect:
        return Effect(self.text(effect.name), self.message(effect.detail), effect.blocked)

    def _attempt(self, attempt: Attempt) -> Attempt:
        return replace(
            attempt,
            model=attempt.model and self.text(attempt.model),
            served_model=attempt.served_model and self.text(attempt.served_model),
            error=attempt.error and self.message(attempt.error),
        )


def _spellings(secret: str) -> set[str]:
    """A secret as it is, and as it comes back inside JSON, a `repr`, a URL or Base64."""
    secret = well_formed(secret)
    encoded = b64encode(secret.encode()).decode().rstrip("=")
    return {
        secret,
        json.dumps(secret)[1:-1],
        repr(secret)[1:-1],
        quote(secret, ""),
        quote_plus(secret),
        encoded,
    }
