"""The keys of a `browser` target."""

from typing import Any, Literal

from pydantic import Field

from gatewright.suite.section import Settings, Texts
from gatewright.targets.base import TargetSettings

Engine = Literal["chromium", "firefox"]


class LiveSettings(Settings):
    allow_hosts: Texts = Field(min_length=1, description="The only hosts that may be opened or written to.")
    verify: Any = Field(description="file.py:function of (page, input): true if the action took effect.")
    pace: float = Field(10, ge=0, description="Seconds from the end of one trial to the start of the next.")
    max_actions: int = Field(10, ge=1, description="The most submits in a run.")
    max_minutes: float = Field(30, gt=0, description="No trial starts later than this.")
    stop_on: Texts = Field([], description="Further texts on a page that mean a challenge or a lock-out.")


class BrowserSettings(TargetSettings):
    """Checks see `{result, submit, held}`: what the flow returned, its submit, and all held writes."""

    browser: Any = Field(description="flow.py:function, an async function of (page, input).")
    mode: Literal["dry-run", "replay", "live"] = Field(
        default="dry-run", description="Hold the submit, use a recording, or act for real."
    )
    base_url: str | None = Field(None, description="What the flow's relative addresses start from.")
    selectors: dict[str, str] = Field({}, description="By name. A flow finds one with `page.named(NAME)`.")
    fixtures: Any = Field(None, description="Saved pages that the selectors are checked against.")
    submit: str | None = Field(None, description="The final request, as `POST /posts`. Default: any write.")
    allow: Texts = Field([], description="Writes that are really sent, such as `POST /login`.")
    hold: Texts = Field([], description="GET addresses that change state, such as `/unsubscribe*`.")
    login: str | None = Field(None, description="A Playwright storage state file. Its values are secrets.")
    recording: str | None = Field(None, description="The file that `--record` writes and `replay` reads.")
    live: LiveSettings | None = Field(default=None, description="The limits of `mode: live`.")
    engine: Engine = Field("chromium", description="Camoufox is `firefox`.")
    executable: str | None = Field(None, description="The browser's program. Default: Chromium on PATH.")
    action_timeout: float = Field(10, gt=0, description="Seconds that a click or a wait may take.")
