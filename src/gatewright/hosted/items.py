"""A case as a Langfuse dataset item, and back."""

from typing import Any, get_args

import msgspec

from gatewright.core.case import Case, Split
from gatewright.core.errors import InputError, did_you_mean
from gatewright.files.json_data import json_data
from gatewright.suite.kinds import Kinds
from gatewright.suite.section import Settings

ACTIVE, ARCHIVED = "ACTIVE", "ARCHIVED"
# The key in an item's metadata for the fields that Langfuse has no place for.
OWN = "gatewright"
_OWN_FIELDS = ("id", "split", "checks", "critical")
# These only compare an answer with data. Any other kind may run code, read files or send keys somewhere.
_PLAIN_CHECKS = frozenset(
    {"contains", "equals", "json_schema", "max_length", "number", "regex", "similar", "tools"}
)
_CHECK_KINDS = Kinds("check", Settings)


class Item(msgspec.Struct, rename="camel"):
    id: str
    status: str
    input: Any = None
    expected_output: Any = None
    metadata: Any = None

    @property
    def case_id(self) -> Any:
        own = self.metadata.get(OWN) if isinstance(self.metadata, dict) else None
        given = own.get("id") if isinstance(own, dict) else None
        return self.id if given in (None, "") else given


def item_of(case: Case, item_id: str, where: str) -> Item:
    _require_plain_checks(case.checks, where)
    if OWN in case.metadata:
        raise InputError(
            where, f"in Langfuse, the metadata {OWN!r} holds a case's id and split", "Rename it."
        )
    own = {name: value for name in _OWN_FIELDS if (value := getattr(case, name))}
    return Item(item_id, ACTIVE, case.input, case.expected, case.metadata | {OWN: own})


def fields_of(item: Item, where: str) -> list[Any]:
    """In the order of `case_layout`."""
    id_, input, expected, given = json_data(
        [item.case_id, item.input, item.expected_output, item.metadata], where, depth=-1
    )
    metadata = given if isinstance(given, dict) else {} if given in (None, "") else {"value": given}
    own = metadata.pop(OWN) if OWN in metadata else _taken_from(metadata)
    if not isinstance(own, dict):
        raise InputError(where, f"the metadata {OWN!r} is not a mapping", 'Write it like {"split": "dev"}.')
    for name in sorted(own.keys() - _OWN_FIELDS):
        raise InputError(where, f"unknown key {name!r} in {OWN!r}", did_you_mean(name, _OWN_FIELDS))
    _require_plain_checks(own.get("checks"), where)
    return [id_, expected, own.get("split"), metadata, own.get("checks"), own.get("critical"), input]


def _taken_from(metadata: dict[str, Any]) -> dict[str, Any]:
    """An item that was made in Langfuse has these among its metadata, where they may mean something else."""
    own = {}
    if str(metadata.get("split")).strip().lower() in get_args(Split):
        own["split"] = metadata.pop("split")
    if str(metadata.get("critical")).lower() in ("true", "false"):
        own["critical"] = metadata.pop("critical")
    if isinstance(metadata.get("checks"), list):
        own["checks"] = metadata.pop("checks")
    return own


def _require_plain_checks(checks: Any, where: str) -> None:
    """Whoever can edit a hosted dataset has not been trusted with this machine, or with its keys."""
    for check in checks if isinstance(checks, list) else ():
        settings = check if isinstance(check, dict) else {str(check): None}
        refused = [
            f"a `{kind}` check" for kind in settings.keys() - _PLAIN_CHECKS if kind in _CHECK_KINDS.names
        ]
        if isinstance(settings.get("json_schema"), str):
            refused.append("a check that reads a file")
        if refused:
            fix = "Move it to the suite's `checks`, with a `where` that picks its cases."
            raise InputError(where, f"a case in Langfuse cannot bring {min(refused)}", fix)
