"""The options of a model's fallbacks: their own, over what they inherit."""

from collections.abc import Iterator
from dataclasses import replace

from gatewright.suite.section import Section
from gatewright.targets.providers.options import CallOptions, ModelOptions
from gatewright.targets.providers.table import split

_REQUEST = ("params", "stream", "tools", "output_schema", "allow_truncated", "version")
_PROVIDER = ("api", "api_version", "region")
# A key goes only where it was meant for.
_SERVER = ("base_url", "api_key_env")


def fallbacks_of(section: Section, options: ModelOptions) -> Iterator[tuple[Section, ModelOptions]]:
    for index, given in enumerate(options.fallback):
        place = section["fallback"][index]
        if isinstance(given, str):
            if not given:
                raise place.error("this fallback is empty", "Write it as provider/name.")
            place, given = (
                replace(place, raw={"model": place.raw}),
                CallOptions.model_validate({"model": given}),
            )
        inherited = list(_REQUEST)
        if split(given.model)[0].name == split(options.model)[0].name:
            inherited += _PROVIDER if given.base_url else _PROVIDER + _SERVER
        values = {name: getattr(options, name) for name in inherited}
        values |= {name: getattr(given, name) for name in given.model_fields_set}
        yield place, ModelOptions.model_construct(**values)
