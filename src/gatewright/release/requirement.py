"""What every kind of required evidence is asked, and what it is asked about."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from gatewright.ci.pipeline import Pipeline
from gatewright.release.journal import Move, State
from gatewright.suite.section import Settings, Texts


@dataclass(frozen=True)
class Subject:
    """What is about to be released. `folders` hold artifacts from other jobs."""

    pipeline: Pipeline
    commit: str
    moves: Sequence[Move]
    state: State
    folders: Sequence[Path]
    db: str | None


class Requirement(Settings, ABC):
    services: Texts = Field(default=[], description="Ask for it only when one of these is released.")

    @abstractmethod
    def proof(self, subject: Subject) -> str:
        """A line for the release notes. Raises `Refusal` if the evidence is missing, or against."""
