"""How reasons and reports write numbers. A value that is not known never looks like 0."""

from collections.abc import Callable
from math import floor, log10

from gatewright.core.result import Gate

UNKNOWN = "unknown"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,}"


def percent(rate: float | None, *, against: float | None = None) -> str:
    """Rounding never turns a rate into 0%, 100% or the threshold that it is held `against`."""
    if rate is None:
        return UNKNOWN
    return _apart(rate, (0, 1, against), lambda value, more: f"{value:.{1 + more}%}")


def points(difference: float | None, *, against: float | None = None, signed: bool = True) -> str:
    """A difference of rates, in hundredths."""
    if difference is None:
        return UNKNOWN
    if not difference:
        return "0.0"
    return _apart(difference, (against,), lambda value, more: f"{value * 100:{'+' * signed}.{1 + more}f}")


def setting(rate: float, *, signed: bool = False) -> str:
    """A threshold or a margin in hundredths, with no more digits than it was given."""
    return f"{rate * 100:{'+' if signed and rate else ''}g}"


def confidence(risk: float) -> str:
    """How sure a bound is that is wrong with probability `risk`. Never rounded to 100%."""
    return f"{round(100 * (1 - risk), max(2, -1 - floor(log10(risk)))):.10g}%"


def score(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.3g}"


def dollars(amount: float | None, *, against: float | None = None) -> str:
    if amount is None:
        return UNKNOWN
    digits = min(2 - floor(log10(amount)), 9) if 0 < amount < 0.1 else 2
    return _apart(amount, (against,), lambda value, more: f"${value:,.{digits + more}f}")


def duration(milliseconds: float | None, *, against: float | None = None) -> str:
    if milliseconds is None:
        return UNKNOWN
    scale, unit = (1000, "s") if milliseconds >= 1000 else (1, "ms")
    digits = 0 if 10 <= milliseconds < 1000 else 2
    return _apart(milliseconds, (against,), lambda value, more: f"{value / scale:,.{digits + more}f} {unit}")


def per_second(rate: float | None, *, against: float | None = None) -> str:
    if rate is None:
        return UNKNOWN
    digits = 0 if rate >= 100 else 1 if rate >= 1 else 2
    return _apart(rate, (0, against), lambda value, more: f"{value:,.{digits + more}f}/s")


def gate_figure(gate: Gate, value: float | None) -> str:
    """A value or the threshold, in the gate's unit."""
    if gate.unit == "count":
        return UNKNOWN if value is None else f"{value:,.0f}"
    if gate.unit == "rate" and value == gate.threshold:
        return f"{setting(gate.threshold)}%"
    write = {"rate": percent, "usd": dollars, "ms": duration, "per_s": per_second}[gate.unit]
    return write(value, against=gate.threshold)


def gate_limit(gate: Gate) -> str:
    return f"{'at least' if gate.bound == 'min' else 'at most'} {gate_figure(gate, gate.threshold)}"


def _apart(value: float, landmarks: tuple[float | None, ...], write: Callable[[float, int], str]) -> str:
    """Writes `value` with as many more digits as tell it from each landmark."""
    others = [mark for mark in landmarks if mark is not None and abs(mark - value) > 1e-9]
    more = 0
    while any(write(mark, more) == write(value, more) for mark in others):
        more += 1
    return write(value, more)
