"""`recorded: file`: answers that were saved earlier, by any tool."""

from pydantic import Field

from gatewright.core.answer import Answer
from gatewright.core.failure import Category, Failure
from gatewright.datasets import load_recording
from gatewright.suite.section import Section
from gatewright.targets.base import Host, Request, Target, TargetSettings


class RecordedSettings(TargetSettings):
    recorded: str = Field(description="A file of answers: id, output and optionally repeat.")


class RecordedTarget(Target):
    settings_type = RecordedSettings
    provider = "recorded"
    live = False

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        self.label = section.parse(RecordedSettings).recorded
        self._recording = load_recording(section["recorded"].path())
        self.recorded_repeats, self.reports_tools = self._recording.repeats, self._recording.has_tools

    def contents(self) -> dict[str, str]:
        return {"recording": self._recording.digest}

    async def attempt(self, request: Request) -> Answer | Failure:
        answer = self._recording.answer(request.case_id, request.repeat)
        return answer or Failure(Category.NOT_RECORDED, f"{self.label} has no answer to this case")

    async def close(self) -> None:
        self._recording.close()
