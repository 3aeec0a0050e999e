"""The screenshot, the trace and the video of a trial that failed."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from gatewright.core.digest import digest
from gatewright.core.errors import EvidenceError
from gatewright.files.text import shown
from gatewright.targets.base import Request
from gatewright.targets.browser.traces import copy_scrubbed
from gatewright.targets.browser.video import write_video
from gatewright.targets.browser.visit import Visit

_FILES = {"screenshot": "screenshot.png", "trace": "trace.zip", "video": "video.webm"}
_SECONDS = 20


@dataclass(frozen=True)
class Captures:
    artifacts: Path
    run_id: str
    arm: str

    async def take(self, visit: Visit, request: Request) -> None:
        """Whatever can still be had: the page may hang, or be gone."""
        if visit.captures is not None or not visit.page:
            return
        name = re.sub(r"[^\w-]+", "_", f"{self.arm}-{request.case_id}", flags=re.ASCII)[:80]
        place = f"captures/{self.run_id}/{name}-{request.repeat}-{digest([self.arm, request.case_id])[:8]}"
        folder = self.artifacts / place
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # The trace as Playwright writes it holds every secret, so it stays in a private folder.
            with TemporaryDirectory() as scratch:
                await _from_browser(visit, folder, raw := Path(scratch, "raw.zip"))
                if raw.exists():
                    await asyncio.to_thread(_from_trace, visit, folder, raw)
        except OSError as error:
            raise EvidenceError(shown(folder), f"cannot write here: {error.strerror}") from None
        visit.captures = {
            kind: f"{place}/{file}" for kind, file in _FILES.items() if (folder / file).exists()
        }


async def _from_browser(visit: Visit, folder: Path, raw: Path) -> None:
    context = visit.context
    with suppress(Exception):
        page = visit.page if visit.page in context.pages else context.pages[-1]
        assert page
        await page.screenshot(path=folder / _FILES["screenshot"], timeout=_SECONDS * 1000)
    with suppress(Exception):
        async with asyncio.timeout(_SECONDS):
            await context.tracing.stop(path=raw.with_suffix(".part"))
            raw.with_suffix(".part").rename(raw)
            await visit.learn_stored_secrets()


def _from_trace(visit: Visit, folder: Path, raw: Path) -> None:
    with ZipFile(raw) as trace:
        # A trace of an unknown shape cannot be scrubbed, and so is not kept.
        with suppress(KeyError, TypeError, ValueError, RecursionError):
            copy_scrubbed(trace, draft := raw.with_name("scrubbed.zip"), visit.gateway.secrets, visit.input)
            (folder / _FILES["trace"]).write_bytes(draft.read_bytes())
        with suppress(KeyError, ValueError):
            write_video(trace, folder / _FILES["video"], raw.parent)
