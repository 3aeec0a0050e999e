"""Writes reference.md from the command line and the settings models: `make reference`."""

import json
import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from gatewright.checks import CHECK_KINDS, CheckSettings
from gatewright.ci.pipeline import PipelineSettings, Service
from gatewright.cli.app import app
from gatewright.release.settings import ReleaseSettings, ServiceRelease
from gatewright.release.verdicts import RequiredVerdict
from gatewright.suite.gates import GateLimit
from gatewright.suite.load import LoadSettings
from gatewright.suite.monitor import MonitorSettings
from gatewright.suite.settings import DatasetSettings, HostedDatasetSettings, SuiteSettings
from gatewright.targets import TARGET_KINDS, TargetSettings
from gatewright.targets.browser.fixtures import FixtureSettings
from gatewright.targets.browser.settings import BrowserSettings
from gatewright.targets.providers.options import CallOptions, ModelOptions, OpenAiTool
from gatewright.tracing.settings import LangfuseSettings, OtlpSettings

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """\
# Reference

Every [command](#commands), and every key of [a suite](#the-suite), [its targets](#targets),
[its checks](#checks) and [the pipeline](#the-pipeline). `make reference` writes this page from the code."""

# Keys that their owner passes on unread, with the settings that read them.
READ_ELSEWHERE: dict[tuple[type, str], Any] = {
    (SuiteSettings, "dataset"): str | list[Any] | DatasetSettings | HostedDatasetSettings,
    (SuiteSettings, "load"): LoadSettings,
    (SuiteSettings, "monitor"): MonitorSettings,
    (SuiteSettings, "langfuse"): bool | LangfuseSettings,
    (SuiteSettings, "otlp"): bool | OtlpSettings,
    (BrowserSettings, "fixtures"): dict[str, FixtureSettings],
    (PipelineSettings, "release"): ReleaseSettings,
    (Service, "release"): ServiceRelease,
    (ReleaseSettings, "require"): list[RequiredVerdict],
}
# Other spellings of keys that are listed already.
NOT_OPENED = (CallOptions, OpenAiTool, GateLimit)
WORDS = {
    str: "text",
    Path: "text",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "list",
    dict: "mapping",
}
Row = tuple[str, ...]


def table(header: Row, rows: list[Row]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def commands(command: Any, name: str) -> Iterator[str]:
    rows = []
    for parameter in sorted(command.params, key=lambda each: each.param_type_name == "option"):
        spelling, meaning = parameter.get_help_record(typer.Context(command))
        if parameter.param_type_name == "argument":
            word = (parameter.metavar or parameter.name.upper()).strip("[].")
            choices = "".join(re.findall(r" <\S+\|\S+>", spelling))
            spelling = (
                (word if parameter.required else f"[{word}]") + "..." * (parameter.nargs == -1) + choices
            )
        rows.append((f"`{spelling}`", re.sub(r"  \[(.*)\]$", r" (\1)", meaning).replace("<=", " ≤ ")))
    if rows:
        yield from (f"### `{name}`", command.help, table(("argument or option", "meaning"), rows))
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, f"{name} {word}")


def is_settings(annotation: Any) -> bool:
    return isinstance(annotation, type) and (is_dataclass(annotation) or issubclass(annotation, BaseModel))


def fields_of(settings: Any) -> dict[str, FieldInfo]:
    if is_dataclass(settings):
        fields = settings.__dataclass_fields__.items()
        return {name: FieldInfo.from_annotated_attribute(field.type, field) for name, field in fields}
    return {field.alias or name: field for name, field in settings.model_fields.items()}


def forms(annotation: Any) -> Iterator[str]:
    """What a value may be, in words."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        yield from (f"`{shown(member)}`" for member in members)
    elif is_settings(annotation):
        yield "mapping"
    elif word := WORDS.get(origin or annotation):
        yield word
    else:
        for member in members[:1] if origin is Annotated else members:
            yield from forms(member)


def nested(annotation: Any, path: str) -> Iterator[tuple[Any, str]]:
    """The settings inside a value, each with the path that leads to it."""
    if is_settings(annotation) and annotation not in NOT_OPENED:
        yield annotation, path
    step = {list: "[]", dict: ".NAME"}.get(get_origin(annotation), "")
    for member in get_args(annotation):
        yield from nested(member, path + step)


def shown(value: Any) -> str:
    return value if isinstance(value, str) else re.sub(r'"|\.0\b', "", json.dumps(value))


def rows_of(settings: Any, prefix: str = "") -> Iterator[Row]:
    for name, field in fields_of(settings).items():
        if not field.description:
            raise ValueError(f"{settings.__name__}.{name} needs a description")
        annotation, default = READ_ELSEWHERE.get((settings, name), field.annotation), field.default
        if field.is_required():
            default = "required"
        else:
            default = "" if default in (None, [], {}) or is_settings(type(default)) else f"`{shown(default)}`"
        yield f"`{prefix}{name}`", ", ".join(dict.fromkeys(forms(annotation))), default, field.description
        for inner, path in nested(annotation, prefix + name):
            yield from rows_of(inner, f"{path}.")


def keys(heading: str, rows: list[Row], *remarks: str) -> list[str]:
    return [heading, *remarks, table(("key", "takes", "default", "meaning"), rows)]


def file(heading: str, remark: str, settings: type) -> Iterator[str]:
    """The top-level keys, then a table for each that has keys of its own."""
    groups: dict[str, list[Row]] = {"": []}
    for row in rows_of(settings):
        groups.setdefault(re.split(r"[.\[]", row[0])[0][1:] if "." in row[0] else "", []).append(row)
    yield from keys(heading, groups.pop(""), remark)
    for name, rows in groups.items():
        yield from keys(f"### `{name}`", rows)


def kinds(noun: str, registry: Any, base: type) -> Iterator[str]:
    shared = list(rows_of(base))
    yield from keys(
        f"## {noun.title()}s", shared, f"A {noun} has the key of one kind below, and any of these."
    )
    for name in registry.names:
        settings, known, remarks = registry.load(name).settings_type, shared, []
        if noun == "check" and issubclass(settings, ModelOptions):
            known = [*shared, *rows_of(ModelOptions)]
            remarks = [
                "It also takes [most options](judges.md#rubrics) of a [`model` target](#model-target)."
            ]
        own = {row[0]: row for row in rows_of(settings) if row not in known}
        key, takes, _, meaning = own.pop(f"`{name}`")
        rows = [(key, takes, "", meaning), *own.values()]
        yield from keys(f"### `{name}` {noun}", rows, *remarks)


def reference() -> str:
    parts = [
        INTRODUCTION,
        "## Commands",
        *commands(typer.main.get_command(app), "gatewright"),
        *file("## The suite", "`gatewright.yaml`, which [Suites](suites.md) explains.", SuiteSettings),
        *kinds("target", TARGET_KINDS, TargetSettings),
        *kinds("check", CHECK_KINDS, CheckSettings),
        *file(
            "## The pipeline",
            "`gatewright.ci.yaml`, which [Pipeline](pipeline.md) explains.",
            PipelineSettings,
        ),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
