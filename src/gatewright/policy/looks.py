"""How a run shares out its chance of a wrong verdict, among its candidates and its looks."""

from dataclasses import dataclass

from gatewright.policy.rules import Policy

# One-sided. Each look's cases include the last one's, so together these spend `_SPENT` and not their sum.
_LEVELS = (0.00025, 0.00081, 0.00158, 0.00261, 0.00389, 0.00546, 0.00733, 0.00951, 0.01202, 0.01486)
_SPENT = 0.025
LOOKS = len(_LEVELS)


@dataclass(frozen=True)
class Look:
    """Made after `number` tenths of the cases. The `unrun_cases` are not planned, so they are not missing."""

    number: int
    unrun_cases: int
    gates_need_unrun: bool

    def __post_init__(self) -> None:
        if not 1 <= self.number <= LOOKS:
            raise ValueError(f"a look is numbered from 1 to {LOOKS}, not {self.number}")


@dataclass(frozen=True)
class Levels:
    """`each_look` is for REJECT and the quality route, and `once` for what is tested only at the end."""

    each_look: float
    last_look: float
    once: float
    unrun_cases: int = 0


def levels_at(look: Look | None, policy: Policy, candidates: int) -> Levels:
    level = policy.level / candidates
    if look is None:
        return Levels(level, level, level)
    scale = level / _SPENT
    return Levels(_LEVELS[look.number - 1] * scale, _LEVELS[-1] * scale, level, look.unrun_cases)
