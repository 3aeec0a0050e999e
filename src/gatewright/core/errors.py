"""The one family of errors that reach users."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from gatewright.core.result import Result


class GatewrightError(Exception):
    """Says where the problem is, what it is, and what to do next."""

    def __init__(self, where: str, problem: str, fix: str = "") -> None:
        super().__init__(where, problem, fix)
        self.where, self.problem, self.fix = where, problem, fix

    def __str__(self) -> str:
        return f"{self.headline}\n  {self.fix}" if self.fix else self.headline

    @property
    def headline(self) -> str:
        return f"{self.where}: {self.problem}" if self.where else self.problem

    @property
    def sentences(self) -> str:
        """For places where the remedy cannot have a line of its own."""
        stop = "" if self.headline.endswith((".", "?", "!")) else "."
        return f"{self.headline}{stop} {self.fix}" if self.fix else self.headline

    def redacted(self, redact: Callable[[str], str]) -> Self:
        return type(self)(redact(self.where), redact(self.problem), redact(self.fix))


class InputError(GatewrightError):
    """The suite, a dataset or the call is invalid. Raised before anything is spent."""


class EvidenceError(GatewrightError):
    """Evidence could not be read or kept, so there is no result."""


class RegressionError(GatewrightError, AssertionError):
    """A run did not clear its gate. Test runners show it as a failed assertion."""

    def __init__(self, result: "Result") -> None:
        super().__init__("", f"{result.outcome}: {' '.join(result.reasons)}")
        self.args = (result,)
        self.result = result


class LimitError(Exception):
    """Work went past one of the limits. Whoever catches this knows where, and what follows from it."""


class ExternalError(Exception):
    """Raise this in a Python target when something it depends on is down.

    The trial is retried, and then counts as missing evidence instead of a wrong answer.
    """


def described(error: BaseException) -> str:
    """An exception that is not ours, whose message may mean nothing without its type."""
    return f"{type(error).__name__}: {error}"


def did_you_mean(name: str, valid: Iterable[str]) -> str:
    """The remedy for a name that does not exist."""
    names = sorted(valid)
    nearest = get_close_matches(name.lower(), names, n=1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{hint}Valid names: {', '.join(names)}." if names else "No names are defined here."
