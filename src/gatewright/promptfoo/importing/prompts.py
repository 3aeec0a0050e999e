"""A config's prompts, each as one template or one function."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gatewright.files.text import read_text
from gatewright.promptfoo.importing.config import Config, require_templates
from gatewright.promptfoo.nunjucks import Unsupported, prompt_templates
from gatewright.promptfoo.scripts import FILE, script_in
from gatewright.promptfoo.values import js_json
from gatewright.suite.section import Section

_FILES = (".txt", ".md", ".j2", ".json", ".jsonl", ".yaml", ".yml", ".csv", ".ts")
_ELSEWHERE = ("exec:", "langfuse://", "portkey://", "helicone://")


@dataclass(frozen=True)
class Prompt:
    source: str
    label: str | None = None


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
            for source in _sources(config, name, place):
                require_templates(prompt_templates(source))
                prompts.append(Prompt(source, label or None))
    return prompts


def _entry(config: Config, item: Section) -> tuple[str, str, Section]:
    if not isinstance(item.raw, dict):
        return config.text(item), "", item
    item = config.mapping(item, ("id", "raw", "label"))
    return config.text(item["raw" if "raw" in item.raw else "id"]), str(item.raw.get("label", "")), item


def _sources(config: Config, name: str, place: Section) -> Iterator[str]:
    if name.startswith(_ELSEWHERE):
        raise Unsupported(f"a prompt from {name.partition(':')[0]}")
    named = script_in(FILE + name.removeprefix(FILE))
    if not (name.startswith(FILE) or ((named or name.endswith(_FILES)) and len(name.split()) == 1)):
        yield name
    elif not named:
        for file in config.files(name, place):
            yield from _in_file(config, file)
    elif named[0].endswith(".py") and not named[1]:
        raise Unsupported("a Python prompt that is run as a script; name its function, as in prompt.py:make")
    else:
        for file in config.files(named[0], place):
            yield config.script(f"{FILE}{file.resolve()}" + (f":{named[1]}" if named[1] else ""), place)


def _in_file(config: Config, file: Path) -> list[str]:
    text = read_text(file)
    match file.suffix.lower():
        case ".txt":
            marked = "\n".join("\0" if line.strip() == "---" else line for line in text.split("\n"))
            return [part.strip() for part in marked.split("\0") if part.strip()]
        case ".md" | ".j2":
            return [text]
        case ".jsonl":
            return [line for line in text.split("\n") if line.strip()]
        case ".json" | ".yaml" | ".yml" if FILE not in text:
            return [text if file.suffix == ".json" else js_json(config.document(file).raw)]
    raise Unsupported(f"the prompt file {file.name}")
