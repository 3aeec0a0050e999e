"""`load.users`: test users that exist for the length of a load, however it ends."""

import asyncio
import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from gatewright.core.errors import EvidenceError
from gatewright.files.text import shown
from gatewright.load.user_journal import Entry, Journal
from gatewright.load.user_place import Place
from gatewright.load.user_secrets import credentials_in
from gatewright.load.user_steps import Step, StepFailed, User, step_of, variable_of
from gatewright.suite.load import UsersSettings
from gatewright.suite.section import Section
from gatewright.targets.base import Host

STEP_SECONDS = 60.0
# How long an interrupted run waits for the user that is being made, to learn what to remove.
GRACE_SECONDS = 10.0
_MAX_TIMEOUTS = 2
_NAMES_SHOWN = 5


class _TimedOut(StepFailed):
    pass


class LoadUsers:
    """Steps are called one at a time, since few are written to be called from several threads."""

    def __init__(self, section: Section, host: Host, folder: Path) -> None:
        self._count = section.parse(UsersSettings).count
        self._setup, self._teardown = step_of(section["setup"], host), step_of(section["teardown"], host)
        self._place = Place(section, self._setup, self._teardown)
        self._environment, self._folder = host.environment, folder / "users"
        self._entries: list[Entry] = []
        self._journal: Journal | None = None
        self._making: asyncio.Task[None] | None = None
        self.notes: list[str] = []
        self.left_behind: list[str] = []

    async def __aenter__(self) -> list[User]:
        try:
            await self._make_all()
        except BaseException as error:
            await self.__aexit__()
            if isinstance(error, StepFailed | OSError | sqlite3.Error):
                raise self._explained(error) from None
            raise
        return [entry.user for entry in self._entries]

    async def __aexit__(self, *_: object) -> None:
        removing = asyncio.create_task(self._remove_own())
        try:
            await asyncio.shield(removing)
        finally:
            await removing

    async def remove_leftovers(self) -> None:
        for path in sorted(self._folder.glob("*.db")):
            await self._remove_listed(path)

    async def _make_all(self) -> None:
        await self.remove_leftovers()
        journal = self._journal = Journal.begin(self._folder, self._place.marks())
        for index in range(self._count):
            name = f"gatewright-{journal.run}-{index}"
            self._making = asyncio.create_task(
                self._make(journal, Entry(name, {"index": index, "name": name}))
            )
            await asyncio.shield(self._making)

    async def _make(self, journal: Journal, entry: Entry) -> None:
        journal.write(entry)
        self._entries.append(entry)
        made = await _call(self._setup, entry.user)
        if not isinstance(made, Mapping):
            # What it gave instead is not shown: it may be the token.
            raise StepFailed('it must return a mapping, or print one as JSON: {"id": ..., "token": ...}')
        entry.user, entry.confirmed = entry.user | {str(field): made[field] for field in made}, True
        self._conceal(entry.user)
        journal.write(entry)

    async def _remove_own(self) -> None:
        if self._making:
            with suppress(StepFailed, OSError, sqlite3.Error):
                await asyncio.wait_for(self._making, GRACE_SECONDS)
        if journal := self._journal:
            self._journal = None
            # A journal that cannot be written must not cost the run its results.
            with suppress(sqlite3.Error), closing(journal):
                await self._remove(journal, self._entries, last_try=False)

    async def _remove_listed(self, path: Path) -> None:
        try:
            if (journal := Journal.abandoned(path)) is None:
                return
            with closing(journal):
                entries = list(journal.entries())
                if entries and (differences := ", ".join(self._place.differences(journal.marks()))):
                    self.left_behind.append(
                        f"An earlier run left test users in another environment: {_names(entries)}. "
                        f"A run with the same {differences} will remove them; {shown(path)} lists them."
                    )
                elif removed := await self._remove(journal, entries, last_try=True):
                    self.notes.append(f"Removed the test users that an earlier run left: {removed:,}.")
        except (sqlite3.Error, ValueError) as error:
            self.left_behind.append(
                f"{shown(path)} lists an earlier run's test users, and cannot be read: {error}. "
                f"Remove those named gatewright-{path.stem}-*, and then the file."
            )

    async def _remove(self, journal: Journal, entries: list[Entry], *, last_try: bool) -> int:
        """`last_try` is for users that may never have existed. The others stay listed until they are gone."""
        failures: list[tuple[Entry, StepFailed]] = []
        timeouts = 0
        for entry in entries:
            try:
                if timeouts >= _MAX_TIMEOUTS:
                    raise StepFailed("`teardown` has stopped answering")
                await self._remove_one(entry)
            except StepFailed as error:
                timeouts += isinstance(error, _TimedOut)
                failures.append((entry, error))
                if entry.confirmed or (self._can_remove_by_name and not last_try):
                    continue
            with suppress(sqlite3.Error):
                journal.strike(entry)
        self._report(failures, journal)
        return len(entries) - len(failures)

    async def _remove_one(self, entry: Entry) -> None:
        if not (entry.confirmed or self._can_remove_by_name):
            raise StepFailed("there is no id to remove it by")
        self._conceal(entry.user)
        await _call(self._teardown, entry.user)

    @property
    def _can_remove_by_name(self) -> bool:
        """Never a command that would run with an empty id, as in `DELETE /users/$GATEWRIGHT_USER_ID`."""
        words, name = self._teardown.words, variable_of("name")
        others = {word for word in words if word.startswith(variable_of(""))} - {name}
        return self._setup.is_told_the_name and not others and not words.isdisjoint({"name", name})

    def _report(self, failures: list[tuple[Entry, StepFailed]], journal: Journal) -> None:
        redacted = self._environment.redactor().message
        if kept := [(entry, error) for entry, error in failures if entry.confirmed]:
            self.left_behind.append(
                f"Test users could not be removed: {_names([entry for entry, _ in kept])} "
                f"({redacted(str(kept[0][1]))}). Each run tries again while {shown(journal.path)} exists."
            )
        self.left_behind += [
            f"The test user {entry.name} may exist: its set-up did not finish, and it could not be removed "
            f"({redacted(str(error))})."
            for entry, error in failures
            if not entry.confirmed
        ]

    def _conceal(self, user: User) -> None:
        for credential in credentials_in(user, ""):
            self._environment.conceal(credential)

    def _explained(self, error: Exception) -> EvidenceError:
        fix = " ".join(["No load was sent.", *self.left_behind])
        if not isinstance(error, StepFailed):
            return EvidenceError(shown(self._folder), f"the test users cannot be listed here: {error}", fix)
        cause = self._environment.redactor().message(str(error))
        problem = f"test user {len(self._entries) - 1} could not be made: {cause}"
        return EvidenceError(self._setup.section.where, problem, fix)


async def _call(step: Step, user: User) -> Any:
    try:
        return await asyncio.wait_for(step.call(user), STEP_SECONDS)
    except TimeoutError:
        raise _TimedOut(f"no answer within {STEP_SECONDS:g} s") from None


def _names(entries: list[Entry]) -> str:
    names = [_name(entry) for entry in entries[:_NAMES_SHOWN]]
    more = len(entries) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")


def _name(entry: Entry) -> str:
    return f"id {entry.user['id']}" if "id" in entry.user else entry.name
