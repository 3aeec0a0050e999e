"""What a run lends to its targets and checks, and their lifetime."""

from asyncio import AbstractEventLoop
from collections.abc import Iterable
from contextlib import AsyncExitStack, ExitStack
from functools import cache

from gatewright.core.trial import Trial
from gatewright.core.trust import Trust
from gatewright.experiment.workspace import Workspace
from gatewright.files.lock import Lock
from gatewright.suite.settings import Suite
from gatewright.targets import Host, Request, Target
from gatewright.targets.base import EarlierRun
from gatewright.targets.python.executor import Executor


def host_for(
    suite: Suite, workspace: Workspace, cleanup: ExitStack, app_loop: AbstractEventLoop | None = None
) -> Host:
    executor = Executor(app_loop)
    cleanup.callback(executor.close)
    lock = Lock.beside(suite.section.folder)

    @cache
    def trust_in(digest: str) -> Trust | None:
        if (entry := lock.get("judges", digest)) is None:
            return None
        if entry.get("trust") not in list(Trust):
            raise lock.damaged(f"a judge's trust is {entry.get('trust')!r}")
        return Trust(entry["trust"])

    return Host(
        suite.environment, lambda *named: _earlier_run(workspace, suite.name, *named), executor, trust_in
    )


async def open_targets(targets: Iterable[Target], stack: AsyncExitStack) -> None:
    """With their fallbacks. They close when `stack` does."""
    for target in targets:
        for each in (target, *target.fallbacks):
            await each.open()
            stack.push_async_callback(each.close)


def _earlier_run(workspace: Workspace, suite_name: str, run_id: str, where: str) -> EarlierRun:
    from gatewright.store.rows import question_of
    from gatewright.store.runs import LAST

    run = (
        workspace.runs.last_passed(suite_name, where) if run_id == LAST else workspace.runs.get(run_id, where)
    )
    run.require_sound()
    arm = run.candidate_arm

    def trial(request: Request) -> Trial | None:
        return run.trial_of(question_of(request.case_id, request.input), arm, request.repeat)

    digest, repeats = run.manifest["arms"][arm]["digest"], run.manifest["repeats"][arm]
    return EarlierRun(run.result.run_id, digest, repeats, trial, run.saved_basis(arm))
