"""Why a release does not go on."""

from gatewright.core.errors import GatewrightError
from gatewright.core.result import ExitCode


class Refusal(GatewrightError):
    def __init__(self, problem: str, fix: str = "", exit_code: ExitCode = ExitCode.REJECTED) -> None:
        super().__init__("", problem, fix)
        self.exit_code = exit_code
