"""From what windows show to what may be said: met, in breach, or not known yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from gatewright.core.numbers import dollars, duration, percent
from gatewright.monitor.figures import Rate
from gatewright.stats.sequential import chance_of_mean

Standing = Literal["breach", "unsure", "too_few", "met"]
Unit = Literal["share", "usd", "ms", "minutes"]
# The risk of a false alert is shared among the tests of a round, and among the rounds that see a window.
# Those overlap, so they count as this many separate looks. The tests check the resulting rate by simulation.
_RISK, _LOOKS = 0.05, 100


class Reading(Struct):
    """`chance` is at most how often a value so far beyond the `limit` comes by luck; 1 if it is within."""

    window: str
    count: int
    value: float | None
    limit: float | None
    chance: float = 1.0

    @property
    def beyond(self) -> bool:
        return self.chance < 1


class Finding(Struct, kw_only=True):
    """A share has a least `limit`, and the others a greatest. Findings of one `topic` share an alert.

    `required` says that a canary cannot pass while there are too few values.
    """

    name: str
    topic: str
    standing: Standing
    required: bool
    unit: Unit
    window: str
    count: int
    value: float | None
    limit: float | None
    model: str | None = None
    prompt: str | None = None
    reference: float | None = None

    @property
    def title(self) -> str:
        if self.reference is None:
            return self.name
        return f"drift in {self.name} ({self.version})"

    @property
    def version(self) -> str:
        parts = [f"{kind} {name}" for kind, name in (("model", self.model), ("prompt", self.prompt)) if name]
        return ", ".join(parts) or "all records"

    def write(self, amount: float | None) -> str:
        if self.unit == "minutes":
            return f"{amount or 0:,.0f} min"
        write = {"share": percent, "usd": dollars, "ms": duration}[self.unit]
        return write(amount, against=self.limit)

    @property
    def target(self) -> str:
        if self.limit is None:
            return "no earlier days to compare with"
        return f"{'at least' if self.unit == 'share' else 'at most'} {self.write(self.limit)}"

    @property
    def sentence(self) -> str:
        basis = f" of {self.count:,} in {self.window}" if self.window else ""
        was = "" if self.reference is None else f"was {percent(self.reference)}; "
        return f"{self.title}: {self.write(self.value)}{basis} ({was}{self.target})"


@dataclass(frozen=True)
class Question:
    """One objective, with a reading for each window, the shortest first."""

    name: str
    topic: str
    readings: Sequence[Reading]
    unit: Unit = "share"
    required: bool = False
    model: str | None = None
    prompt: str | None = None
    reference: float | None = None


def answer(questions: Sequence[Question], min_count: int) -> list[Finding]:
    """A long window finds a small fault, but only while the shortest that can tell still shows it."""
    telling = [
        [each for each in question.readings if each.limit is not None and each.count >= min_count]
        for question in questions
    ]
    level = _RISK / _LOOKS / max(sum(map(len, telling)), 1)
    findings = []
    for question, readings in zip(questions, telling, strict=True):
        standing: Standing
        if not readings:
            standing, shown = "too_few", question.readings[-1]
        elif not readings[0].beyond:
            standing, shown = "met", readings[0]
        elif clear := [each for each in readings if each.chance <= level]:
            standing, shown = "breach", clear[0]
        else:
            standing, shown = "unsure", readings[0]
        about = {name: value for name, value in vars(question).items() if name != "readings"}
        findings.append(
            Finding(
                standing=standing,
                window=shown.window,
                count=shown.count,
                value=shown.value,
                limit=shown.limit,
                **about,
            )
        )
    return findings


def chance_of_shortfall(seen: Rate, least: float) -> float:
    if seen.share is None or seen.share >= least:
        return 1.0
    return chance_of_mean(seen.share, least, seen.known)


def chance_of_fall(seen: Rate, earlier: Rate) -> float:
    """If both came from one source. The earlier share is uncertain too, so each is set against their pool."""
    if seen.share is None or earlier.share is None or seen.share >= earlier.share:
        return 1.0
    pooled = (seen.good + earlier.good) / (seen.known + earlier.known)
    return chance_of_mean(seen.share, pooled, seen.known) * chance_of_mean(
        earlier.share, pooled, earlier.known
    )
