"""Starts, stops and examines the colours of a service."""

from collections.abc import Callable

from gatewright.ci.steps import Step
from gatewright.release.health import health_of, is_listening, listener_of
from gatewright.release.journal import Move, Version
from gatewright.release.refusal import Refusal
from gatewright.release.settings import Colour
from gatewright.release.shell import Shell, last_lines, output_of
from gatewright.release.waiting import becomes_true

# One lost reply is no outage.
_PATIENCE_SECONDS = 0.5


class Colours:
    def __init__(self, shell: Shell, ready_timeout: float, say: Callable[[str], None]) -> None:
        self._shell, self._ready_timeout, self._say = shell, ready_timeout, say

    def step(self, move: Move, name: str) -> None:
        """One of the service's optional commands, for the new colour."""
        if command := getattr(move.settings, name):
            self._say(f"{move.service}: {name}")
            output_of(self._run(command, move, move.idle), f"{move.service}'s `{name}`")

    def start(self, move: Move, colour: Colour) -> None:
        self._say(f"{move.service}: start {colour}")
        step = self._run(move.settings.start, move, colour, serves=True)
        output_of(step, f"{move.service}'s `start`")
        if not becomes_true(lambda: self.is_well(move, colour), self._ready_timeout):
            self.require_well(move, colour, last_lines(step))

    def stop(self, move: Move, colour: Colour) -> None:
        """What counts is that its port is free, since `stop` may fail for finding nothing to stop."""
        address = move.settings.address(colour)
        if is_listening(address):
            self._say(f"{move.service}: stop {colour}")
        step = self._run(move.settings.stop, move, colour)
        if not becomes_true(lambda: not is_listening(address), self._ready_timeout if step.passed else 0):
            problem = f"{move.service}'s `stop` {step.ending}, and {colour} still listens on {address}"
            raise Refusal(problem, last_lines(step))

    def is_well(self, move: Move, colour: Colour) -> bool:
        return not health_of(move.settings, colour).fault_as(_version(move, colour))

    def require_well(self, move: Move, colour: Colour, log: str = "") -> None:
        if fault := _lasting_fault(move, colour, _version(move, colour)):
            raise Refusal(f"{move.service}'s {colour} is not healthy: {fault}", log)

    def require_served(self, move: Move) -> None:
        self.require_well(move, move.idle)
        if fault := _lasting_fault(move, None, move.new):
            raise Refusal(f"nginx does not serve {move.service}'s {move.idle} at its `url`: {fault}")

    def live_marks(self, move: Move) -> dict[str, object]:
        """All that would differ if the live colour were stopped, restarted or replaced."""
        settings = move.settings
        marks: dict[str, object] = {"upstream file": settings.upstream.read_bytes()}
        if move.was_healthy:
            marks["health"] = _lasting_fault(move, move.live, None)
            marks["release"] = health_of(settings, move.live).releases
            marks["process"] = listener_of(settings.address(move.live))
            if settings.identity:
                step = self._run(settings.identity, move, move.live)
                marks["identity"] = output_of(step, f"{move.service}'s `identity`")
        return marks

    def _run(self, command: str, move: Move, colour: Colour, *, serves: bool = False) -> Step:
        address, version = move.settings.address(colour), _version(move, colour)
        variables = {
            "GATEWRIGHT_SERVICE": move.service,
            "GATEWRIGHT_COLOUR": colour,
            "GATEWRIGHT_ADDRESS": address,
            "GATEWRIGHT_PORT": address.rpartition(":")[2],
            "GATEWRIGHT_RELEASE": version.id if version else "",
            "GATEWRIGHT_COMMIT": version.commit if version else "",
        }
        return self._shell.run(command, move.folder, variables, serves=serves)


def _version(move: Move, colour: Colour) -> Version | None:
    return move.old if colour == move.live else move.new


def _lasting_fault(move: Move, colour: Colour | None, version: Version | None) -> str | None:
    def fault() -> str | None:
        return health_of(move.settings, colour).fault_as(version)

    return None if becomes_true(lambda: not fault(), _PATIENCE_SECONDS) else fault()
