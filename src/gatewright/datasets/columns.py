"""Which columns of a dataset give which field of a case."""

from dataclasses import dataclass

from gatewright.core.errors import InputError
from gatewright.files.layout import Layout, simplified

_EXPECTED = ("expected", "expected_output")
# The arguments of a check that are compared with an answer, or shown as text.
_TEXT_ARGUMENTS = frozenset(("equals", "contains", "regex", "similar", "number", "judge", "extract", "name"))


@dataclass(frozen=True)
class Columns:
    """The names that a file has for these fields. A list of input columns makes a mapping input."""

    input: str | list[str] | None = None
    expected: str | None = None
    id: str | None = None
    sheet: str | None = None


def case_layout(columns: Columns, where: str) -> Layout:
    """Its fields are id, expected, split, metadata, checks, critical, and then the input columns."""
    if isinstance(columns.input, list):
        inputs = {f"input.{name}": name for name in columns.input}
    else:
        inputs = {"input": columns.input or "input"}
    _refuse_unsafe_inputs(list(inputs.values()), columns, where)
    named = {key: name for key, name in (("id", columns.id), ("expected", columns.expected)) if name}
    taken = {simplified(name) for name in (*inputs.values(), *named.values())}
    usual = {"id": ("id",), "expected": _EXPECTED} | {
        key: (key,) for key in ("split", "metadata", "checks", "critical")
    }
    return Layout(
        fields={
            key: [name for name in names if simplified(name) not in taken] for key, names in usual.items()
        }
        | {key: [name] for key, name in (named | inputs).items()},
        required=[*inputs, *named],
        sparse=["expected"],
        remedy="Each case needs an input. For other names, use `dataset: {path:, input:, expected:, id:}`.",
        keep_others=True,
        bare=inputs.get("input"),
        typed=("id", "input"),
        typed_lists=("expected",),
        typed_items={"checks": _TEXT_ARGUMENTS},
    )


def _refuse_unsafe_inputs(inputs: list[str], columns: Columns, where: str) -> None:
    if not inputs:
        raise InputError(where, "the list of input columns is empty", "Name at least one column.")
    answers = {simplified(name) for name in ([columns.expected] if columns.expected else _EXPECTED)}
    for name in inputs:
        if simplified(name) in answers:
            problem = f"the column {name!r} is both an input and the expected answer"
            raise InputError(where, problem, "A target must not see the answer: remove it from `input`.")
