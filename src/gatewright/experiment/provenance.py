"""Which run this is: its id and time, its commit, and the CI job that made it."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from gatewright.core.basis import Basis, basis_of_run
from gatewright.core.result import DatasetSummary, Decision, ExitCode, Result, SplitUse, Status
from gatewright.files.git import Git


@dataclass
class Provenance:
    name: str
    folder: Path
    lane: str | None = None
    rerun_of: str | None = None
    test_split: SplitUse | None = None
    spent_usd: float | None = 0.0
    dataset: DatasetSummary = field(default_factory=lambda: DatasetSummary(digest=None, cases=0))
    bases: dict[str, Basis | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._started = datetime.now(UTC)
        self.run_id = f"{self._started:%Y%m%d-%H%M%S}-{os.urandom(3).hex()}"
        self._git_sha = git_sha(self.folder)

    def result(self, decision: Decision, **more: Any) -> Result:
        return Result(
            **asdict(decision),
            **more,
            run_id=self.run_id,
            name=self.name,
            started_at=self._started.isoformat(timespec="seconds"),
            duration_s=round((datetime.now(UTC) - self._started).total_seconds(), 3),
            rerun_of=self.rerun_of,
            lane=self.lane,
            spent_usd=self.spent_usd,
            test_split=self.test_split,
            dataset=self.dataset,
            git_sha=self._git_sha,
            evidence=basis_of_run(self.bases),
            job_url=job_url(),
        )

    def without_evidence(self, status: Status, reason: str) -> Result:
        codes = {Status.INVALID: ExitCode.INVALID, Status.INTERRUPTED: ExitCode.INTERRUPTED}
        exit_code = codes.get(status, ExitCode.INSUFFICIENT)
        return self.result(Decision(status=status, verdict=None, exit_code=exit_code, reasons=[reason]))


def git_sha(folder: Path) -> str | None:
    return Git(folder).commit("HEAD") or os.environ.get("GITHUB_SHA") or os.environ.get("CI_COMMIT_SHA")


def job_url() -> str | None:
    server, repository, run = (
        os.environ.get(f"GITHUB_{name}") for name in ("SERVER_URL", "REPOSITORY", "RUN_ID")
    )
    if server and repository and run:
        return f"{server}/{repository}/actions/runs/{run}"
    return os.environ.get("CI_JOB_URL") or os.environ.get("BUILD_URL")
