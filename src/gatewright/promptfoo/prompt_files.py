"""The prompts in a file, as promptfoo reads them."""

from pathlib import Path

from gatewright.files.text import read_text
from gatewright.files.yaml import load_yaml
from gatewright.promptfoo.values import js_json


def prompts_in(file: Path) -> list[str]:
    text = read_text(file)
    match file.suffix.lower():
        case ".txt":
            marked = "\n".join("\0" if line.strip() == "---" else line for line in text.split("\n"))
            return [part.strip() for part in marked.split("\0") if part.strip()]
        case ".jsonl":
            return [line for line in text.split("\n") if line.strip()]
        case ".yaml" | ".yml":
            return [js_json(load_yaml(file).data)]
    return [text]
