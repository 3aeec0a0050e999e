"""What recordings and score files share: a row for each case and repeat, with its cost and latency."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from gatewright.core.errors import InputError
from gatewright.files.records import Records
from gatewright.files.values import BadValueError, Numbers, identifier, quoted

MAX_REPEAT = 1000

# These come first in a layout whose rows `trial_rows` reads.
TRIAL_FIELDS = {
    "id": ("id", "case_id"),
    "repeat": ("repeat",),
    "cost_usd": ("cost_usd",),
    "latency_ms": ("latency_ms",),
}

# The line, case id, repeat, cost and latency of a row, and all its values.
TrialRow = tuple[int, str, int | None, float | None, float | None, Sequence[Any]]

_SUMMARIES = ("total", "totals", "grand total", "sum", "average", "avg", "mean", "overall")
_REPEATS = {spelling: number for number in range(MAX_REPEAT + 1) for spelling in (str(number), f"{number}.0")}


def trial_rows(records: Records, numbers: Numbers) -> Iterator[TrialRow]:
    """No two rows have the same id and repeat. All rows have a repeat, or none has."""
    lines: defaultdict[int | None, dict[str, int]] = defaultdict(dict)
    line, case_id = 0, ""
    for line, values, _ in records.rows:
        try:
            case_id, repeat, cost, latency = identifier(values[0]), values[1], values[2], values[3]
            if not case_id:
                raise BadValueError("this row has no id", "Give it the id of its case, or remove it.")
            if repeat is not None:
                repeat = _repeat(repeat)
            if cost is not None:
                cost = numbers.amount(cost, "cost_usd", ("usd", "$"))
            if latency is not None:
                latency = numbers.amount(latency, "latency_ms", ("ms",))
            seen = lines[repeat]
            if case_id in seen:
                raise _duplicate(case_id, repeat, records.where(seen[case_id]))
            if not seen and None in lines and len(lines) > 1:
                raise BadValueError("only some rows have a repeat", "Number the repeat of every row.")
        except BadValueError as error:
            raise error.at(records.where(line)) from None
        seen[case_id] = line
        yield line, case_id, repeat, cost, latency, values
    _check_last_row(records, line, case_id)


def _check_last_row(records: Records, line: int, case_id: str) -> None:
    if not case_id:
        raise InputError(records.name, "the file has no rows", "Add a row for each case.")
    if records.is_table and case_id.lower().rstrip(":") in _SUMMARIES:
        problem = f"the last row, {case_id!r}, looks like a summary and not a case"
        raise InputError(records.where(line), problem, "Remove it or, if it is a case, move it up.")


def _repeat(value: Any) -> int | None:
    text = str(value).strip()
    if text and text not in _REPEATS:
        problem = f"repeat is {quoted(value)}, which is not a whole number from 0 to {MAX_REPEAT}"
        raise BadValueError(problem, "Count the repeats of each case from 0 or from 1.")
    return _REPEATS.get(text)


def _duplicate(case_id: str, repeat: int | None, first: str) -> BadValueError:
    if repeat is None:
        fix = "Remove one of the rows, or number them in a `repeat` column."
        return BadValueError(f"the id {quoted(case_id)} is also used at {first}", fix)
    return BadValueError(
        f"repeat {repeat} of {quoted(case_id)} is also at {first}", "Remove one of the rows."
    )
