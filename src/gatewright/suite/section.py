"""A part of a suite that knows its own line, so that whoever reads it can report an error there."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Protocol, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from gatewright.core.errors import InputError, did_you_mean
from gatewright.core.redaction import is_credential
from gatewright.core.text import map_text, shortened
from gatewright.suite.environment import Environment

Keys = tuple[str | int, ...]
# Settings that say what was evaluated. A report that hid them would be of no use.
_PUBLIC = frozenset({"name", "model", "python", "recorded", "run", "dataset", "prompt_file", "version"})
_NUMERIC = frozenset({"weight", "threshold", "tolerance", "gate", "cost_per_call"})
_JSON_SCALAR = re.compile(r"true|false|-?(?:0|[1-9]\d{0,15})(?:\.\d+)?")


class Settings(BaseModel):
    """The base of everything that users write in a suite."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )


S = TypeVar("S", bound=Settings)
# A list, whose one member may stand alone.
Texts = Annotated[
    list[str],
    BeforeValidator(
        lambda given: [given] if isinstance(given, str) else given, json_schema_input_type=list[str] | str
    ),
]


class Source(Protocol):
    """Where settings were written."""

    def where(self, keys: Sequence[str | int]) -> str: ...

    def typed(self, keys: Sequence[str | int]) -> Any: ...


@dataclass(frozen=True)
class _Values:
    """Settings that come from Python or from a dataset, and have no lines of their own."""

    data: Any
    place: str

    def where(self, keys: Sequence[str | int]) -> str:
        return self.place

    def typed(self, keys: Sequence[str | int]) -> Any:
        value = self.data
        for key in keys:
            value = value[key]
        return value


@dataclass(frozen=True)
class Section:
    """`raw` is as written. Without an `environment` it is data, in which `${NAME}` means nothing."""

    raw: Any
    source: Source
    folder: Path
    environment: Environment | None = None
    keys: Keys = ()

    @classmethod
    def of(cls, data: Any, place: str, folder: Path, environment: Environment | None = None) -> "Section":
        return cls(data, _Values(data, place), folder, environment)

    def __getitem__(self, key: str | int) -> "Section":
        raw = self.raw.get(key) if isinstance(self.raw, dict) else self.raw[key]
        return replace(self, raw=raw, keys=(*self.keys, key))

    def __iter__(self) -> Iterator["Section"]:
        return (self[index] for index in range(len(self.raw or ())))

    @property
    def where(self) -> str:
        return self.source.where(self.keys)

    def error(self, problem: str, fix: str = "") -> InputError:
        return InputError(self.where, problem, fix)

    def as_typed(self) -> "Section":
        """For text to compare with: `1.10` stays `1.10`."""
        return self if self.raw is None else replace(self, raw=self.source.typed(self.keys))

    def value(self, quote: Callable[[str], str] = str) -> Any:
        """The data with its variables filled in."""
        if isinstance(self.raw, dict):
            for key, item in self.raw.items():
                if self.environment and is_credential(str(key), item):
                    self.environment.conceal(item)
            return {key: self[key].value(quote) for key in self.raw}
        if isinstance(self.raw, list):
            return [item.value(quote) for item in self]
        if self.environment and isinstance(self.raw, str) and "${" in self.raw:
            public = self.keys[-1] in _PUBLIC or self.keys[0] == "dataset"
            text = self.environment.expand(self.raw, self.where, public=public, quote=quote)
            # Parameters go to a provider as they are, so `temperature: ${T}` must become a number here.
            return json.loads(text) if "params" in self.keys and _JSON_SCALAR.fullmatch(text) else text
        return self.raw

    def identity(self) -> Any:
        """The data as a digest sees it."""
        typed = self.raw
        if isinstance(typed, dict):  # `1.10` and `1.1` are different versions, and different texts to expect
            typed = {
                key: item if item is None or callable(item) or key in _NUMERIC else self[key].as_typed().raw
                for key, item in typed.items()
            }
        return map_text(typed, self.environment.identify) if self.environment else typed

    def path(self) -> Path:
        path = self.folder / Path(str(self.value())).expanduser()
        if self.environment:
            self.environment.files.add(path.resolve())
        return path

    def parse(self, settings: type[S], *, untouched: Sequence[str] = ()) -> S:
        """Validate a mapping. The `untouched` keys are read by someone else, and passed on as written."""
        if not isinstance(self.raw, dict):
            raise self.error(f"expected `key: value` settings, not {shortened(repr(self.raw), 60)}")
        values = {key: self.raw[key] if key in untouched else self[key].value() for key in self.raw}
        try:
            return settings.model_validate(values)
        except ValidationError as invalid:
            raise self._explain(invalid.errors(), settings) from None

    def _explain(self, errors: list[ErrorDetails], settings: type[Settings]) -> InputError:
        # A misspelt key also leaves the right one missing: report the cause. Of a union, the deepest fit.
        error = min(errors, key=lambda each: (not _is_unknown_key(each), -len(each["loc"])))
        section = self._descend(error["loc"])
        name = ".".join(key for key in section.keys if isinstance(key, str))
        if _is_unknown_key(error):
            key = str(error["loc"][-1])
            return section.error(
                f"unknown key {key!r}", did_you_mean(key, _keys_at(settings, error["loc"][:-1]))
            )
        if error["type"] == "missing":
            return section.error(f"`{error['loc'][-1]}` is missing", "Add it here.")
        problem = f"`{name}` cannot be {shortened(repr(section.raw), 60)}"
        return section.error(
            problem, error["msg"].removeprefix("Value error, ").replace("Input", "It", 1) + "."
        )

    def _descend(self, location: Keys) -> "Section":
        """Follow pydantic's location, which also holds the names of union members."""
        section = self
        for key in location:
            in_mapping = isinstance(section.raw, dict) and key in section.raw
            if in_mapping or (isinstance(section.raw, list) and isinstance(key, int)):
                section = section[key]
        return section


def _is_unknown_key(error: ErrorDetails) -> bool:
    return error["type"] in ("extra_forbidden", "unexpected_keyword_argument")


def _keys_at(annotation: Any, location: Keys) -> set[str]:
    """The keys that are valid in the mapping at `location`."""
    known: dict[str, Any]
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        known = {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
    elif is_dataclass(annotation):
        known = {field.name: field.type for field in fields(annotation)}
    else:
        return {key for member in get_args(annotation) for key in _keys_at(member, location)}
    for depth, key in enumerate(location):
        if key in known:
            return _keys_at(known[str(key)], location[depth + 1 :])
    return set(known)
