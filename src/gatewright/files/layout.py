"""Which columns a kind of file has, and how the names that people type map onto them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NamedTuple

from gatewright.core.errors import InputError
from gatewright.core.text import nfc, shortened

# A line, the value of each field in the layout's order (None if absent), and the other columns if kept.
Row = tuple[int, Sequence[Any], dict[str, Any] | None]

_SEPARATORS = re.compile(r"[\s_()\u200b\ufeff-]+")


def simplified(name: str) -> str:
    """`Expected output`, `expected_output` and `expectedOutput` are one name."""
    return _SEPARATORS.sub("", nfc(name)).casefold()


class Plan(NamedTuple):
    """Each field's position among a row's names (None if absent), and the positions of the other names."""

    fields: list[int | None]
    others: list[int]


@dataclass(frozen=True)
class Layout:
    """A kind of file, such as datasets or score files."""

    # Each field, with the names that it may have in a file. There are at least two fields.
    fields: Mapping[str, Sequence[str]]
    required: Collection[str]
    # How to name the columns, for when a required one is absent.
    remedy: str
    # Required fields that a single record may still leave out.
    sparse: Collection[str] = ()
    keep_others: bool = False
    nan_is_null: bool = False
    # The field that a record which is plain text fills.
    bare: str | None = None
    # What YAML gives as typed: these fields' scalars, these fields' lists, and these keys of listed mappings.
    typed: Collection[str] = ()
    typed_lists: Collection[str] = ()
    typed_items: Mapping[str, Collection[str]] = field(default_factory=dict)

    @cached_property
    def _simple_names(self) -> dict[str, set[str]]:
        return {key: set(map(simplified, names)) for key, names in self.fields.items()}

    def field_named(self, name: str) -> str | None:
        simple = simplified(name)
        return next((key for key, names in self._simple_names.items() if simple in names), None)

    def found_in(self, names: Sequence[str]) -> set[str]:
        present = set(map(simplified, names))
        return {key for key, known in self._simple_names.items() if known & present}

    def plan(self, names: Sequence[str], where: str) -> Plan:
        simple = [simplified(name) for name in names]
        positions: list[int | None] = []
        for key, wanted in self._simple_names.items():
            matches = [position for position, name in enumerate(simple) if name in wanted]
            if len(matches) > 1:
                first, second = (names[position] for position in matches[:2])
                problem = f"{first!r} and {second!r} both give the {self.fields[key][0]!r} of a row"
                raise InputError(where, problem, "Remove or rename one of them.")
            positions.append(matches[0] if matches else None)
        others = [at for at, name in enumerate(names) if self.keep_others and name and at not in positions]
        for name, count in Counter(names[at] for at in others).items():
            if count > 1:
                raise InputError(where, f"{count} columns are named {name!r}", "Give each its own name.")
        return Plan(positions, others)

    def absent(self, fields: Collection[str], names: Sequence[str], where: str) -> InputError:
        """The error for the first of these fields that `names` lacks."""
        found = self.found_in(names)
        wanted = next(self.fields[key][0] for key in fields if key not in found)
        present = ", ".join(repr(shortened(name, 40)) for name in names[:12] if name) or "nothing"
        nearest = get_close_matches(wanted, names, n=1, cutoff=0.75)
        hint = f"Is {nearest[0]!r} meant to be {wanted!r}? " if nearest else ""
        return InputError(where, f"there is no {wanted!r} column or key; found {present}", hint + self.remedy)
