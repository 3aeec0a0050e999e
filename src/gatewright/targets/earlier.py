"""`run: RUN_ID`: the answers that an earlier run's candidate gave."""

from pydantic import Field

from gatewright.core.answer import Answer
from gatewright.core.failure import Category, Failure
from gatewright.core.trial import answer_of
from gatewright.suite.section import Section
from gatewright.targets.base import Host, Request, Target, TargetSettings


class RunSettings(TargetSettings):
    run: str = Field(description="The id of a stored run, or `last`.")


class RunTarget(Target):
    settings_type = RunSettings
    provider = "run"
    live = False

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        self._run = host.earlier_run(section.parse(RunSettings).run, section["run"].where)
        self.label = f"run {self._run.run_id}"
        self.recorded_repeats, self.saved_basis = self._run.repeats, self._run.basis

    def contents(self) -> dict[str, str]:
        return {"run": self._run.run_id, "candidate": self._run.digest}

    async def attempt(self, request: Request) -> Answer | Failure:
        trial = self._run.trial(request)
        if trial is None or trial.external:
            return Failure(Category.NOT_RECORDED, f"{self.label} has no answer to this input")
        if trial.error_category:
            return Failure(trial.error_category, trial.error or "", answer_of(trial), retryable=False)
        if trial.redacted:
            problem = f"{self.label} kept this answer redacted, so checks would not see what was really said"
            return Failure(Category.NOT_RECORDED, problem)
        return answer_of(trial)
