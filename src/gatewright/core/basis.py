"""What a browser's trials are evidence of, and for which commit. Reusing them never makes it more."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from gatewright.core.browser import Evidence
from gatewright.core.trial import BASELINE

_WEAKEST_FIRST = ("fixture", "replay", "dry-run", "live")


class Basis(Struct, frozen=True, kw_only=True):
    """`commit` is where the trials were made, and `dirty` says that the files differed from it.

    A resumed run may have `further_commits`. Saved trials are `taken_from` the run that made them.
    """

    kind: Evidence
    commit: str | None
    dirty: bool
    further_commits: tuple[str | None, ...] = ()
    taken_from: str | None = None

    def saved_in(self, run_id: str) -> "Basis":
        return replace(self, taken_from=self.taken_from or run_id)

    def continued_by(self, later: "Basis") -> "Basis":
        _, *further = dict.fromkeys(
            (self.commit, *self.further_commits, later.commit, *later.further_commits)
        )
        return replace(
            self,
            kind=min(self.kind, later.kind, key=strength),
            dirty=self.dirty or later.dirty,
            further_commits=tuple(further),
        )

    def __str__(self) -> str:
        commits = (self.commit, *self.further_commits)
        places = " and ".join(f"commit {each[:12]}" if each else "no known commit" for each in commits)
        changes = " with uncommitted changes" if self.dirty else ""
        source = f", taken from run {self.taken_from}" if self.taken_from else ""
        return f"{self.kind}, at {places}{changes}{source}"


def strength(kind: Evidence) -> int:
    return _WEAKEST_FIRST.index(kind)


def basis_of_run(arms: Mapping[str, Basis | None]) -> Basis | None:
    """That of its weakest arm. A baseline alone says nothing of what is to be released."""
    candidates = [basis for name, basis in arms.items() if name != BASELINE]
    if None in candidates:
        return None
    bases = filter(None, [*candidates, arms.get(BASELINE)])
    return min(bases, key=lambda basis: strength(basis.kind), default=None)
