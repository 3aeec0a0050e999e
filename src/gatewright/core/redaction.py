"""Removes secrets. Everything that is stored, shown or exported passes through here first."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus

from msgspec import structs

from gatewright.core.answer import Effect, ToolCall, Turn
from gatewright.core.browser import Write
from gatewright.core.case import Case
from gatewright.core.text import shortened, well_formed
from gatewright.core.trial import Attempt, Trial

MASK = "[REDACTED]"
MAX_MESSAGE_CHARS = 2000

# A look ahead is bounded, or a text that repeats its trigger would take time with the square of its length.
_HEADER_VALUE = (
    r"""["']?\s*[:=]\s*["']?(?:(?i:bearer|basic|token)\s+)?)(?=[^\s"']{0,200}[\d=])[\w.~+/=-]{8,}"""
)
# A cheap substring test guards each pattern, since nearly all text holds none. Group 1 is kept.
_KNOWN_FORMATS = (
    ("sk-", r"()\bsk-(?=[\w-]{0,100}[\dA-Z])[\w-]{16,}"),
    ("k_live_", r"()\b[sr]k_live_\w{16,}"),
    ("AKIA", r"()\bAKIA[A-Z0-9]{16}\b"),
    ("ASIA", r"()\bASIA[A-Z0-9]{16}\b"),
    ("AIza", r"()\bAIza[\w-]{30,}"),
    *(
        (prefix, rf"()\b{prefix}\w{{30,}}")
        for prefix in ("ghp_", "gho_", "ghs_", "github_pat_", "hf_", "gsk_")
    ),
    ("xox", r"()\bxox[abeprs]-[\w-]{10,}"),
    ("eyJ", r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    ("PRIVATE KEY", r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"),
    ("://", r"""(://)(?:[^\s/:@"']*:[^\s/"']+|[\w-]{20,})(?=@)"""),
    ("earer ", r"(\b[Bb]earer )(?=[\w.~+/-]*\d)[\w.~+/=-]{12,}"),
    ("uthorization", r"([Aa]uthorization" + _HEADER_VALUE),
    ("uthorization", r"""(uthorization["']?\s*[:=]\s*["']?(?i:bearer|basic)\s+)[\w.~+/=-]{12,}"""),
    *((api, rf"({api}[-_]?(?i:key)" + _HEADER_VALUE) for api in ("api", "Api", "API")),
)
_ANY_TRIGGER = re.compile("|".join(re.escape(trigger) for trigger, _ in _KNOWN_FORMATS))
_SHORT_CHARS = 100
_SECRET_WORD = re.compile(
    r"(?:^|[-_])(?:(?:api)?keys?|tokens?|pass(?:wd|phrase)?|(?<=_)pwd|credentials?|auth(?:orization)?|cookie|dsn)"
    r"(?:$|[-_\d])|secret|password",
    re.IGNORECASE,
)
_CREDENTIAL_FIELD = re.compile(
    r"(?:x-)?api[-_]?key|(?:proxy-)?authorization|(?:access|refresh|auth)[-_]?token|client[-_]?secret|password",
    re.IGNORECASE,
)
# MAX_TOKENS and SSH_AUTH_SOCK are about secrets or tokens, and hold none.
_HARMLESS_WORD = re.compile(
    r"(?:^|[-_])(?:max|min|num|limit|count|budget|file|path|dir|sock|mode|type|method)(?:$|[-_])",
    re.IGNORECASE,
)


def names_a_secret(name: str) -> bool:
    """Whether a variable, header or field called `name` holds a credential."""
    return bool(_SECRET_WORD.search(name)) and not _HARMLESS_WORD.search(name)


class Redactor:
    """`secrets` maps each value to what stands in its place; `patterns` are the suite's own substitutions."""

    def __init__(self, secrets: Mapping[str, str], patterns: Iterable[Callable[[str], str]] = ()) -> None:
        forms = {form: mask for secret, mask in secrets.items() for form in _spellings(secret)}
        self._secrets = sorted(forms.items(), key=lambda item: -len(item[0]))
        self._numbers = set(filter(str.isdigit, secrets))
        self._patterns = tuple(patterns)
        # The names of models and tools come again in every trial.
        self._name = lru_cache(maxsize=256)(self.text)

    def text(self, text: str) -> str:
        for secret, mask in self._secrets:
            if secret in text:
                text = text.replace(secret, mask)
        # In a short text, one search for all triggers is quicker than a test for each.
        if len(text) > _SHORT_CHARS or _ANY_TRIGGER.search(text):
            for trigger, pattern in _KNOWN_FORMATS:
                if trigger in text:
                    text = re.sub(pattern, rf"\1{MASK}", text)
        for substitute in self._patterns:
            text = substitute(text)
        return well_formed(text)

    def data(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {
                self.text(key): MASK if is_credential(key, item) else self.data(item)
                for key, item in value.items()
            }
        if type(value) is int and str(value) in self._numbers:
            return MASK
        return [self.data(item) for item in value] if isinstance(value, list | tuple) else value

    def message(self, text: str) -> str:
        # Cut last: half a secret would no longer be recognised.
        return shortened(self.text(text), MAX_MESSAGE_CHARS)

    def case(self, case: Case) -> Case:
        texts = (self.data(case.input), self.data(case.expected))
        metadata, checks = self.data(case.metadata), self.data(case.checks)
        return Case(case.id, *texts, case.split, metadata, checks, case.critical)

    def trial(self, trial: Trial) -> Trial:
        kept = structs.replace(trial)
        kept.output = self.data(trial.output)
        # Most trials have none of these, and are spared the work.
        if trial.tool_calls or trial.context or trial.turns:
            kept.tool_calls = self._tool_calls(trial.tool_calls)
            kept.tools = tuple(call.name for call in kept.tool_calls)
            kept.context = tuple(map(self.data, trial.context))
            kept.turns = tuple(
                Turn(self.data(turn.user), self.data(turn.output), self._tool_calls(turn.tools))
                for turn in trial.turns
            )
        kept.redacted = trial.redacted or kept != trial
        kept.reasoning = trial.reasoning and self.text(trial.reasoning)
        kept.served_model = trial.served_model and self._name(trial.served_model)
        kept.error = trial.error and self.message(trial.error)
        kept.notes = trial.notes and {name: self.message(note) for name, note in trial.notes.items()}
        kept.attempts = tuple(map(self._attempt, trial.attempts))
        if trial.judge_attempts or trial.model_calls or trial.effects:
            kept.judge_attempts = tuple(map(self._attempt, trial.judge_attempts))
            kept.model_calls = tuple(
                replace(call, model=self._name(call.model)) for call in trial.model_calls
            )
            kept.effects = tuple(map(self.effect, trial.effects))
        if browser := trial.browser:
            kept.browser = replace(browser, held=self._writes(browser.held), sent=self._writes(browser.sent))
        return kept

    def effect(self, effect: Effect) -> Effect:
        return Effect(self.text(effect.name), self.message(effect.detail), effect.blocked)

    def _writes(self, writes: Iterable[Write]) -> tuple[Write, ...]:
        return tuple(Write(write.method, self.text(write.url), self.data(write.body)) for write in writes)

    def _tool_calls(self, calls: Iterable[ToolCall]) -> tuple[ToolCall, ...]:
        return tuple(ToolCall(self._name(call.name), self.data(call.arguments)) for call in calls)

    def _attempt(self, attempt: Attempt) -> Attempt:
        kept = structs.replace(attempt)
        kept.model = attempt.model and self._name(attempt.model)
        kept.served_model = attempt.served_model and self._name(attempt.served_model)
        kept.error = attempt.error and self.message(attempt.error)
        return kept


def is_credential(key: str, value: Any) -> bool:
    """Fields such as `key` and `token` are too often ordinary data. A `${NAME}` or a template is safe."""
    return (
        isinstance(value, str)
        and bool(_CREDENTIAL_FIELD.fullmatch(key))
        and len(value) >= 8
        and "{" not in value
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
