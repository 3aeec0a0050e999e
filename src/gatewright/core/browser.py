"""What a browser trial did, and what kind of evidence that is."""

from dataclasses import dataclass
from typing import Any, Literal

# Only `live` shows that the real site accepts an action.
Evidence = Literal["fixture", "replay", "dry-run", "live"]


@dataclass(frozen=True, slots=True)
class Write:
    """A request that can change state. `body` is a form's fields, JSON data or text."""

    method: str
    url: str
    body: Any = None


@dataclass(frozen=True, slots=True)
class BrowserRecord:
    """`held` writes never left the machine, and `sent` ones did. `verified` is None unless the trial is live.

    `screenshot`, `trace` and `video` are kept of a failure, as paths from the run's artifact folder.
    """

    evidence: Evidence
    reached_submit: bool = False
    held: tuple[Write, ...] = ()
    sent: tuple[Write, ...] = ()
    verified: bool | None = None
    screenshot: str | None = None
    trace: str | None = None
    video: str | None = None
