"""Finds the class behind a target's or a check's key. Built-in kinds are entry points like any other."""

from functools import cache, cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from gatewright.core.errors import InputError, did_you_mean
from gatewright.suite.section import Section, Settings

# One scan of the installed packages serves both groups.
_installed = cache(entry_points)


class Kinds:
    """The kinds of one `noun`, registered in the entry point group `gatewright.<noun>s`."""

    def __init__(self, noun: str, common: type[Settings]) -> None:
        self._noun, self._common = noun, common

    @property
    def names(self) -> list[str]:
        return sorted(self._points)

    def load(self, name: str) -> Any:
        point = self._points[name]
        try:
            return point.load()
        except Exception as error:
            problem = f"the {self._noun} `{name}` could not be loaded: {error!r}"
            raise InputError(
                point.value, problem, "Reinstall or remove the package that provides it."
            ) from None

    def pick(self, section: Section) -> str:
        """The one key of a mapping that names a kind. Another kind's name may be one of its options."""
        listed = f"Use one of: {', '.join(self.names)}."
        if not isinstance(section.raw, dict):
            raise section.error(f"a {self._noun} is written as `kind: value`", listed)
        named = [key for key in section.raw if key in self._points]
        for name in named:
            if set(named) <= set(self.load(name).settings_type.model_fields):
                return str(name)
        if named:
            problem = f"a {self._noun} has one kind, and this has {' and '.join(named)}"
            raise section[named[1]].error(problem, f"Keep one, or make it two {self._noun}s.")
        for key in section.raw:
            if key not in self._common.model_fields:
                raise section[key].error(f"unknown {self._noun} {key!r}", did_you_mean(str(key), self.names))
        raise section.error(f"this {self._noun} has no kind", listed)

    @cached_property
    def _points(self) -> dict[str, EntryPoint]:
        return {point.name: point for point in _installed().select(group=f"gatewright.{self._noun}s")}
