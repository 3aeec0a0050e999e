"""Moves services to their other colour: all of them, or none."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gatewright.core.errors import GatewrightError
from gatewright.core.result import ExitCode
from gatewright.release.colours import Colours
from gatewright.release.health import health_of, is_listening
from gatewright.release.journal import Attempt, Journal, Move, Phase
from gatewright.release.nginx import Nginx, upstream_text
from gatewright.release.refusal import Refusal
from gatewright.release.settings import Colour, ReleaseSettings
from gatewright.release.shell import Shell
from gatewright.release.waiting import becomes_true


class Rollout:
    def __init__(
        self,
        attempt: Attempt,
        journal: Journal,
        settings: ReleaseSettings,
        shell: Shell,
        say: Callable[[str], None],
    ) -> None:
        self._attempt, self._moves, self._journal = attempt, attempt.moves, journal
        self._settings, self._say = settings, say
        self._nginx, self._colours = Nginx(settings, shell), Colours(shell, settings.ready_timeout, say)

    @contextmanager
    def undone_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if self._journal.state.attempt is self._attempt:
                self._undo_after(error)
            raise

    def prepare(self, build: Callable[[], None]) -> None:
        """Up to healthy idle colours. A rollback only starts what an earlier release packaged."""
        colours, is_new = self._colours, self._attempt.release is not None
        self._nginx.test()
        cold = [move for move in self._moves if not colours.is_well(move, move.idle)]
        self._require_unused(cold)
        marks = [colours.live_marks(move) for move in self._moves]
        self._enter(Phase.PREPARING)
        build()
        for name in ("package", "migrate") if is_new else ():
            for move in self._moves:
                colours.step(move, name)
        for move in cold:
            colours.stop(move, move.idle)
            colours.start(move, move.idle)
            self._journal.state.note_start(move.settings.address(move.idle), move.new.commit)
        for move in self._moves:
            colours.step(move, "check")
        for move, before in zip(self._moves, marks, strict=True):
            colours.require_well(move, move.idle)
            if changed := [name for name, mark in colours.live_marks(move).items() if mark != before[name]]:
                problem = f"{move.service}'s live {move.live} was touched: its {', '.join(changed)} changed"
                raise Refusal(problem, "Commands must act on $GATEWRIGHT_COLOUR alone.")

    def switch(self) -> None:
        self._say("nginx: switch " + ", ".join(f"{move.service} to {move.idle}" for move in self._moves))
        self._enter(Phase.SWITCHED)
        self._point_at_new(on_trial=True)
        self.watch(self._settings.watch)

    def watch(self, seconds: float) -> None:
        becomes_true(self._require_served, seconds)

    def settle(self) -> None:
        """Ends the trial, and retires the old colours."""
        if any(map(_has_backup, self._moves)):
            self._require_served()
            self._point_at_new(on_trial=False)
        self._enter(Phase.ACCEPTED)
        self._retire_old()

    def leave_as_preview(self) -> None:
        self._close()

    def recover(self) -> None:
        """An attempt that was killed is finished if it had passed every check and still does."""
        if self._attempt.phase is Phase.ACCEPTED:
            try:
                return self._retire_old()
            except Refusal as refusal:
                self._say(refusal.problem)
        return self._undo_after(None)

    def _point_at_new(self, *, on_trial: bool) -> None:
        self._nginx.write(
            {
                move.settings.upstream: upstream_text(
                    move.settings, move.idle, with_backup=on_trial and _has_backup(move)
                )
                for move in self._moves
            }
        )
        try:
            self._nginx.test()
        except Refusal:
            if on_trial:  # nginx cannot have taken these files
                self._restore_upstreams()
                self._enter(Phase.PREPARING)
            raise
        self._nginx.reload()

    def _retire_old(self) -> None:
        def is_drained() -> bool:
            self._require_served()
            return self._nginx.is_drained()

        self._stop_when(is_drained, [(move, move.live) for move in self._moves])
        self._require_served()
        releases = self._journal.state.releases
        if self._attempt.release:
            releases.append(self._attempt.release)
        else:
            releases.pop()
        self._close()

    def _undo_after(self, cause: BaseException | None) -> None:
        try:
            self._undo()
        except GatewrightError as error:
            first = f"{cause.problem}, and " if isinstance(cause, GatewrightError) else ""
            fix = f"{error.fix}\nMend that, and call `gatewright release` again.".lstrip()
            problem = f"{first}the way back is blocked: {error.problem}"
            raise Refusal(problem, fix, ExitCode.INSUFFICIENT) from None

    def _undo(self) -> None:
        if self._attempt.phase is not Phase.PREPARING:
            self._enter(Phase.SWITCHED)
            for move in self._moves:
                self._revive(move)
            self._say("nginx: switch back")
            self._restore_upstreams()
            self._nginx.test()
            self._nginx.reload()
            self._enter(Phase.PREPARING)
        self._stop_when(self._nginx.is_drained, [(move, move.idle) for move in self._moves])
        for move in self._moves:
            try:
                self._revive(move)
            except Refusal as refusal:  # The next release may be the cure, so this must not block it.
                self._say(refusal.problem)
        self._close()

    def _revive(self, move: Move) -> None:
        """Only an old colour that is gone or replaced. One that merely ails may still be serving."""
        health = health_of(move.settings, move.live)
        replaced = move.new.id in health.releases
        if not move.was_healthy or (is_listening(move.settings.address(move.live)) and not replaced):
            return
        if move.old is None:
            raise Refusal(f"{move.service}'s {move.live} is down, and no release started it")
        self._colours.stop(move, move.live)
        self._colours.start(move, move.live)

    def _stop_when(self, is_drained: Callable[[], bool], colours: list[tuple[Move, Colour]]) -> None:
        """A colour that stays up costs no request, and the next release stops it first."""
        if not becomes_true(is_drained, self._settings.drain_timeout):
            names = ", ".join(f"{move.service}'s {colour}" for move, colour in colours)
            self._say(f"nginx still has requests from before the switch, so this is left running: {names}")
            return
        for move, colour in reversed(colours):
            try:
                self._colours.stop(move, colour)
            except Refusal as refusal:
                self._say(refusal.problem)

    def _require_unused(self, moves: list[Move]) -> None:
        """The idle colours are about to be stopped, whatever the upstream files may claim."""
        drained = self._nginx.is_drained()  # also refuses now if nginx cannot be found
        busy = [move for move in moves if is_listening(move.settings.address(move.idle))]
        if busy and not drained:
            self._say("nginx: wait for requests from before its last reload")
            if not becomes_true(self._nginx.is_drained, self._settings.drain_timeout):
                fix = "Let them end, or set nginx's `worker_shutdown_timeout`."
                raise Refusal("an idle colour may still have requests", fix, ExitCode.INSUFFICIENT)
        for move in busy:
            served, live = health_of(move.settings, None), health_of(move.settings, move.live)
            if not served.fault and (live.fault or served.releases != live.releases):
                problem = f"nginx does not serve {move.service}'s {move.live}, as its upstream file says"
                raise Refusal(problem, "Make the file true, or reload nginx.", ExitCode.INSUFFICIENT)

    def _require_served(self) -> None:
        for move in self._moves:
            self._colours.require_served(move)

    def _restore_upstreams(self) -> None:
        self._nginx.write({move.settings.upstream: move.upstream_before for move in self._moves})

    def _enter(self, phase: Phase) -> None:
        self._attempt.phase, self._journal.state.attempt = phase, self._attempt
        self._journal.save()

    def _close(self) -> None:
        self._journal.state.attempt = None
        self._journal.save()


def _has_backup(move: Move) -> bool:
    return move.settings.backup and move.was_healthy
