"""A config's prompts, each as one template or one function."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gatewright.files.text import read_text
from gatewright.promptfoo.importing.config import DATA, Config, require_templates
from gatewright.promptfoo.nunjucks import Unsupported, prompt_templates
from gatewright.promptfoo.prompt_files import prompts_in
from gatewright.promptfoo.scripts import FILE, script_in
from gatewright.suite.section import Section

_TEXTS = (".txt", ".md", ".j2", ".jsonl", *DATA)
_FILES = (*_TEXTS, ".csv", ".ts")
_ELSEWHERE = ("exec:", "langfuse://", "portkey://", "helicone://")


@dataclass(frozen=True)
class Prompt:
    source: str
    label: str | None = None
    file: Path | None = None


def prompts_of(config: Config) -> list[Prompt]:
    section, prompts = config.follow(config.root["prompts"]), []
    if section.raw is None:
        return [Prompt("{{prompt}}")]
    if isinstance(section.raw, dict) and section.raw.keys().isdisjoint({"id", "raw"}):
        entries = [(name, config.text(section[name]), section[name]) for name in section.raw]
    else:
        entries = [_entry(config, item) for item in config.items(section)]
    for name, label, place in entries:
        with config.carrying(place):
            for prompt in _named(config, name, place):
                require_templates(prompt_templates(prompt.source))
                prompts.append(replace(prompt, label=label or None))
    return prompts


def _entry(config: Config, item: Section) -> tuple[str, str, Section]:
    if not isinstance(item.raw, dict):
        return config.text(item), "", item
    item = config.mapping(item, ("id", "raw", "label"))
    return config.text(item["raw" if "raw" in item.raw else "id"]), str(item.raw.get("label", "")), item


def _named(config: Config, name: str, place: Section) -> Iterator[Prompt]:
    if name.startswith(_ELSEWHERE):
        raise Unsupported(f"a prompt from {name.partition(':')[0]}")
    named = script_in(FILE + name.removeprefix(FILE))
    if not (name.startswith(FILE) or ((named or name.endswith(_FILES)) and len(name.split()) == 1)):
        yield Prompt(name)
    elif not named:
        for file in config.files(name, place):
            yield from _in_file(config, file)
    elif named[0].endswith(".py") and not named[1]:
        raise Unsupported("a Python prompt that is run as a script; name its function, as in prompt.py:make")
    else:
        for file in config.files(named[0], place):
            function = f":{named[1]}" if named[1] else ""
            yield Prompt(config.script(f"{FILE}{file.resolve()}{function}", place))


def _in_file(config: Config, file: Path) -> list[Prompt]:
    """A file of one prompt stays where it is, so that a change to it is what gets tested."""
    suffix = file.suffix.lower()
    if suffix not in _TEXTS or (suffix in DATA and FILE in read_text(file)):
        raise Unsupported(f"the prompt file {file.name}")
    if len(sources := prompts_in(file)) == 1:
        return [Prompt(sources[0], file=file)]
    return list(map(Prompt, sources))
