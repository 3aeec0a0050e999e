"""`python: file.py:function`: a plain or async function of the input."""

from copy import deepcopy
from functools import cached_property
from typing import Any

from pydantic import Field

from gatewright.core.answer import Answer, Barrier, Effect
from gatewright.core.errors import InputError
from gatewright.core.failure import Category, Failure
from gatewright.suite.section import Section
from gatewright.targets.base import Host, Request, Target, TargetSettings
from gatewright.targets.python.audit import enforce_allowed_hosts
from gatewright.targets.python.executor import Raised
from gatewright.targets.python.faults import failure_from
from gatewright.targets.python.function import UserFunction
from gatewright.targets.python.hosts import AllowedHost, AllowedHosts
from gatewright.targets.python.reported import INVALID_DATA, Reported
from gatewright.targets.python.scopes import context_in
from gatewright.targets.python.watch import Watch
from gatewright.targets.trace_context import inside_trace


class PythonSettings(TargetSettings):
    python: Any = Field(description="file.py:function")
    allow_hosts: list[str] = Field(
        [], description="If given, other connections and all subprocesses are blocked."
    )


class PythonTarget(Target):
    settings_type = PythonSettings
    provider = "python"
    barrier: Barrier = "cooperative"

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        self.settings = section.parse(PythonSettings)
        self._watch = Watch(self._enforce_hosts() if "allow_hosts" in section.raw else None)
        self._blocked_on_import: list[Effect] = []
        self._function = self._load()
        self.label, self.code_root = self._function.label, self._function.root
        if peeks := sorted({"expected", "metadata"} & set(self._function.signature.parameters)):
            fix = "A target gets `input` alone, so that it cannot see the answer. Remove the parameter."
            raise section["python"].error(f"{self.label} asks for `{peeks[0]}`", fix)
        host.executor.enrol(self._watch, self._contents)

    def contents(self) -> dict[str, str]:
        return self._contents

    @cached_property
    def _contents(self) -> dict[str, str]:
        return self._function.contents()

    async def attempt(self, request: Request) -> Answer | Failure:
        if self._blocked_on_import:
            return _side_effect(self._blocked_on_import, "blocked on import")
        scope = self._watch.attempt((request.case_id, request.repeat))
        with inside_trace(request.traceparent):
            # A copy, because apps append to the messages they are given, and the other arm gets them next.
            result = await self.host.executor.call(self._function.call, deepcopy(request.input), scope=scope)
        outcome = self._outcome(result, scope.reported)
        # A client library may have turned the block into what looks like an outage, which would be retried.
        if isinstance(outcome, Failure) and (blocked := self._watch.blocked(scope.trial)):
            outcome = _side_effect(blocked, "blocked")
        if isinstance(outcome, Failure):
            outcome.partial = scope.reported.partial()
            outcome.billable |= bool(scope.reported.model_calls)
        return outcome

    def take_effects(self, request: Request | None) -> list[Effect]:
        return self._watch.take((request.case_id, request.repeat)) if request else self._watch.take_rest()

    async def close(self) -> None:
        await self._watch.settle()

    def _enforce_hosts(self) -> AllowedHosts:
        entries = []
        for section, text in zip(self.section["allow_hosts"], self.settings.allow_hosts, strict=True):
            if not (entry := AllowedHost.parse(text.strip())):
                fix = "Write api.example.com, localhost:5432, *.example.com or the path of a Unix socket."
                raise section.error(f"`allow_hosts` cannot hold {section.raw!r}", fix)
            entries.append(entry)
        enforce_allowed_hosts()
        if self.host.executor.loop_is_audited:
            self.barrier = "enforced"
        else:
            self.notes.append("`allow_hosts` cannot see the connections of the caller's event loop")
        return AllowedHosts(entries)

    def _load(self) -> UserFunction:
        """An import that a blocked effect ends is a finding about the app, and no fault in the suite."""
        section, load = self.section["python"], not self.host.environment.offline
        try:
            return context_in(self._watch.background).run(UserFunction, section, ("input",), load=load)
        except InputError:
            self._blocked_on_import = self._watch.blocked(None)
            if not self._blocked_on_import:
                raise
            return UserFunction(section, ("input",), load=False)

    def _outcome(self, result: Any, reported: Reported) -> Answer | Failure:
        if isinstance(result, Raised):
            return failure_from(result.error)
        if reported.problem:
            return Failure(Category.APP_ERROR, reported.problem)
        try:
            return reported.answer(result)
        except INVALID_DATA as error:
            return Failure(
                Category.APP_ERROR, f"{self.label} did not return text, JSON data or an Answer: {error}"
            )


def _side_effect(blocked: list[Effect], how: str) -> Failure:
    return Failure(Category.SIDE_EFFECT, f"{how}: {blocked[0].name}")
