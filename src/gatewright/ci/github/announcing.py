"""What a job tells people: its summary, one comment on the pull request, and one issue about bad nights."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from gatewright.ci.evaluations import Evaluated
from gatewright.ci.github.api import GitHub
from gatewright.core.errors import EvidenceError
from gatewright.core.text import shortened
from gatewright.experiment.provenance import job_url
from gatewright.experiment.workspace import writing_to
from gatewright.reports.escaping import is_web_address, markdown_cell
from gatewright.suite.ci_event import CiEvent
from gatewright.suite.lanes import NIGHTLY, SMOKE

# GitHub drops a summary of over 1 MiB, and refuses a comment of over 65,536 characters.
SUMMARY_BYTES, COMMENT_BYTES = 1_000_000, 60_000
UNTOUCHED = "This change reaches no suite, so nothing was evaluated."
_LEFT_OUT = "Reports were left out for size: the job's artifacts have them."
_MAX_ROWS = 40
_COMMENT_MARK, _ALERT_MARK = "<!-- gatewright: verdict -->\n", "<!-- gatewright: nightly -->\n"


class _User(Struct):
    type: str = ""


class _Post(Struct):
    """A comment, or an issue."""

    id: int
    number: int = 0
    body: str | None = None
    user: _User | None = None

    def is_ours(self, mark: str) -> bool:
        """Anybody can type the mark, but not as a bot."""
        return bool(self.user and self.user.type == "Bot") and (self.body or "").startswith(mark)


def page(evaluated: Sequence[Evaluated], head_sha: str | None, max_bytes: int) -> str:
    """The worst suites come first. A report that does not fit is left out whole."""
    ordered = sorted(evaluated, key=lambda each: (not each.exit_code, not each.rejected))
    rows = [
        f"| {markdown_cell(shortened(each.suite, 100))} | {each.outcome} | {each.exit_code:d} |"
        for each in ordered[:_MAX_ROWS]
    ]
    table = "\n".join(["| suite | outcome | exit code |", "|---|---|---|", *rows])
    blocks = [table] if len(rows) > 1 else [] if rows else [UNTOUCHED]
    facts = [f"Commit {head_sha}"] if re.fullmatch("[0-9a-f]{40,64}", str(head_sha)) else []
    facts += [f"[Job and artifacts]({url})"] if is_web_address(url := job_url() or "") else []
    footer = " · ".join(facts)
    room, complete = max_bytes - len("\n\n".join([*blocks, _LEFT_OUT, footer, ""]).encode()), True
    for report in (each.report.strip() for each in ordered):
        if (size := len(report.encode()) + 2) <= room:
            blocks.append(report)
            room -= size
        else:
            complete = False
    return "\n\n".join(filter(None, [*blocks, "" if complete else _LEFT_OUT, footer])) + "\n"


def announce(event: CiEvent, lane: str, evaluated: Sequence[Evaluated], owner: str | None) -> list[str]:
    """Returns what could not be done, which never changes a verdict."""
    problems = []
    try:
        _summarise(page(evaluated, event.head_sha, SUMMARY_BYTES))
    except EvidenceError as error:
        problems.append(f"The job summary was not written: {error}")
    text = page(evaluated, event.head_sha, COMMENT_BYTES)
    try:
        if event.trusted and lane == SMOKE and event.number:
            _comment(GitHub.from_environment(), event.number, text, create=bool(evaluated))
        elif event.trusted and lane == NIGHTLY and owner:
            bad = any(each.exit_code or each.rejected for each in evaluated)
            _alert(GitHub.from_environment(), owner, text, bad=bad)
    except EvidenceError as error:
        problems.append(f"The report was not posted: {error}")
    return problems


def _summarise(text: str) -> None:
    if name := os.environ.get("GITHUB_STEP_SUMMARY"):
        with writing_to(Path(name)), Path(name).open("a", encoding="utf-8") as summary:
            summary.write(text)


def _comment(github: GitHub, number: int, text: str, *, create: bool) -> None:
    """An earlier verdict is replaced even when there is no new one, lest it pass for this commit's."""
    comments, body = f"/issues/{number}/comments", {"body": _COMMENT_MARK + text}
    if ours := _find(github, comments, _COMMENT_MARK):
        github.call("PATCH", f"/issues/comments/{ours.id}", _Post, body)
    elif create:
        github.call("POST", comments, _Post, body)


def _alert(github: GitHub, owner: str, text: str, *, bad: bool) -> None:
    """Each bad night notifies the owner, in one issue that the next good night closes."""
    ours = _find(github, "/issues?state=open&creator=github-actions%5Bbot%5D", _ALERT_MARK)
    body = f"{_ALERT_MARK}@{owner.removeprefix('@')}: the nightly evaluation needs attention.\n\n{text}"
    if bad and ours:
        github.call("POST", f"/issues/{ours.number}/comments", _Post, {"body": body})
    elif bad:
        github.call("POST", "/issues", _Post, {"title": "The nightly evaluation did not pass", "body": body})
    elif ours:
        github.call("PATCH", f"/issues/{ours.number}", _Post, {"state": "closed"})


def _find(github: GitHub, path: str, mark: str) -> _Post | None:
    return next((post for post in github.each(path, _Post) if post.is_ours(mark)), None)
