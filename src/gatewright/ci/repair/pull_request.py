"""Offers a repair for review on GitHub."""

import os

from msgspec import Struct

from gatewright.ci.github.api import GitHub
from gatewright.ci.repair.branch import MARK, Branch
from gatewright.core.errors import EvidenceError
from gatewright.reports.escaping import markdown_line

# Git runs it only for GitHub's own address. The token is in no command line and no file.
_CREDENTIALS = '!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f'


class _PullRequest(Struct):
    html_url: str


def open_pull_request(branch: Branch, subject: str, reasons: list[str]) -> str:
    """Returns its address, or raises `EvidenceError`."""
    github = GitHub.from_environment()
    pushed = os.environ.get("GITHUB_REF_NAME") if os.environ.get("GITHUB_REF_TYPE") == "branch" else None
    if not (into := os.environ.get("GITHUB_HEAD_REF") or branch.origin or pushed):
        raise EvidenceError("", "the commit is on no branch to merge into")
    helper = f"credential.{os.environ.get('GITHUB_SERVER_URL', 'https://github.com')}.helper"
    ref = f"refs/heads/{branch.name}"
    branch.git.run("push", "--quiet", "--no-verify", "origin", f"{ref}:{ref}", config={helper: _CREDENTIALS})
    lines = [
        f"At {branch.base}:\n",
        *(f"- {markdown_line(reason)}" for reason in reasons),
        "\nWith this change the same tests pass, and none is changed. A command wrote it: review it.",
    ]
    request = {"title": f"{MARK} {subject}", "head": branch.name, "base": into, "body": "\n".join(lines)}
    return github.call("POST", "/pulls", _PullRequest, request).html_url
