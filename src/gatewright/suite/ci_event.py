"""The event that started this CI job, and whether its code may have secrets and spend money."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import jmespath

DEPENDABOT = "dependabot[bot]"
# Only somebody who may write to the repository can cause these.
_GITHUB_INSIDE = {
    *("push", "create", "release", "merge_group", "deployment", "deployment_status"),
    *("schedule", "workflow_dispatch", "repository_dispatch"),
}
_GITLAB_INSIDE = {"push", "web", "schedule", "api", "trigger", "pipeline", "parent_pipeline", "webide"}
_FORK, _BOT = "it comes from a fork", "it comes from Dependabot"


@dataclass(frozen=True)
class CiEvent:
    """`distrust` says why it is not trusted. `number` and `head_sha` are a pull or merge request's."""

    service: Literal["github", "gitlab"]
    name: str
    distrust: str | None
    is_pull_request: bool = False
    number: int | None = None
    head_sha: str | None = None

    @property
    def trusted(self) -> bool:
        return self.distrust is None


def current_event(variables: Mapping[str, str] = os.environ) -> CiEvent | None:
    """None outside GitHub Actions and GitLab CI. What is unknown or unreadable is not trusted."""
    if variables.get("GITHUB_ACTIONS"):
        return _on_github(variables)
    return _on_gitlab(variables) if variables.get("GITLAB_CI") else None


def _on_github(variables: Mapping[str, str]) -> CiEvent:
    name = variables.get("GITHUB_EVENT_NAME", "")
    try:
        payload = json.loads(Path(variables.get("GITHUB_EVENT_PATH", "")).read_bytes())
    except (OSError, ValueError, RecursionError):
        payload = None

    def at(path: str) -> Any:
        return jmespath.search(path, payload)

    # The actor of a scheduled run is merely whoever last touched the schedule.
    actors = [] if name == "schedule" else [variables.get("GITHUB_ACTOR")]
    actors += [at("pull_request.user.login"), at("workflow_run.actor.login")]
    home = variables.get("GITHUB_REPOSITORY") or at("pull_request.base.repo.full_name")
    cause = str(at("workflow_run.event")) if name == "workflow_run" else name
    is_pull_request = cause.startswith("pull_request")
    distrust = None if is_pull_request or cause in _GITHUB_INSIDE else _unknown(name)
    if is_pull_request or name == "workflow_run":
        origin = at("pull_request.head.repo.full_name || workflow_run.head_repository.full_name")
        distrust = _foreign(origin, home) or distrust
    number = at("pull_request.number")
    return CiEvent(
        "github",
        name,
        _BOT if DEPENDABOT in actors else distrust,
        is_pull_request,
        number if isinstance(number, int) else None,
        at("pull_request.head.sha"),
    )


def _on_gitlab(variables: Mapping[str, str]) -> CiEvent:
    name, number = variables.get("CI_PIPELINE_SOURCE", ""), variables.get("CI_MERGE_REQUEST_IID", "")
    if not number and name != "merge_request_event":
        distrust = None if name in _GITLAB_INSIDE else _unknown(name)
        return CiEvent("gitlab", name, distrust, name == "external_pull_request_event")
    origin, home = (variables.get(f"CI_MERGE_REQUEST_{part}_ID") for part in ("SOURCE_PROJECT", "PROJECT"))
    head = variables.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or variables.get("CI_COMMIT_SHA")
    return CiEvent(
        "gitlab", name, _foreign(origin, home), True, int(number) if number.isdecimal() else None, head
    )


def _foreign(origin: object, home: object) -> str | None:
    if not (origin and home):
        return "the event does not say which repository its code comes from"
    return None if origin == home else _FORK


def _unknown(name: str) -> str:
    return f"the event {name!r} is not known to come from inside the repository"
