"""What is live and what is under way, kept so that any later call can go on from there."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, ValidationError

from gatewright.core.errors import EvidenceError
from gatewright.files.text import shown
from gatewright.files.writing import replace_text
from gatewright.release.settings import OTHER, Colour, ServiceRelease


class Version(BaseModel):
    id: str
    commit: str


class Release(Version):
    services: list[str]
    tag: str
    notes: str
    at: datetime
    tagged: bool = False


class Move(BaseModel):
    """One service's way from its `live` colour to the other. `old` is None if no release put it there.

    It has its own settings, since the checkout that recovers it may have others.
    """

    service: str
    folder: str
    settings: ServiceRelease
    upstream_before: str
    live: Colour
    was_healthy: bool
    old: Version | None
    new: Version

    @property
    def idle(self) -> Colour:
        return OTHER[self.live]


class Phase(StrEnum):
    """Each is written before its first effect."""

    PREPARING = "preparing"
    SWITCHED = "switched"
    ACCEPTED = "accepted"


class Attempt(BaseModel):
    """Without a `release`, it is a rollback."""

    release: Release | None
    moves: list[Move]
    phase: Phase = Phase.PREPARING


class Started(BaseModel):
    commit: str
    since: datetime


class State(BaseModel):
    """`releases` are oldest first, without those rolled back. `started` is by a colour's address."""

    releases: list[Release] = []
    attempt: Attempt | None = None
    started: dict[str, Started] = {}

    def versions_of(self, service: str) -> list[Version]:
        """The live one first."""
        found = (each for each in reversed(self.releases) if service in each.services)
        return [Version(id=each.id, commit=each.commit) for each in found]

    def note_start(self, address: str, commit: str) -> None:
        if address not in self.started or self.started[address].commit != commit:
            self.started[address] = Started(commit=commit, since=datetime.now(UTC).replace(microsecond=0))


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder, self._file = folder, folder / "journal.json"
        try:
            self.state = State.model_validate_json(self._file.read_bytes())
        except FileNotFoundError:
            self.state = State()
        except (OSError, ValidationError):
            fix = "Restore it. Without it, the next release counts everything as changed."
            raise EvidenceError(shown(self._file), "the journal cannot be read", fix) from None

    def save(self) -> None:
        replace_text(self._file, self.state.model_dump_json(indent=1) + "\n")


@contextmanager
def locked(folder: Path) -> Iterator[Journal]:
    """The system frees the lock when its process ends, however it ends."""
    with ExitStack() as cleanup:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            fcntl.flock(cleanup.enter_context((folder / "lock").open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise EvidenceError(shown(folder), "another release is running", "Wait for its end.") from None
        except OSError as error:
            problem = f"cannot take the lock: {error.strerror}"
            raise EvidenceError(shown(folder), problem, "Allow this user to write here.") from None
        yield Journal(folder)
