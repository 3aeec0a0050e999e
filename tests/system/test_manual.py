"""The manual's commands, settings and code are those of the product."""

import json
import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

import pytest
import typer
from jsonschema import Draft202012Validator
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from gatewright.cli.app import app
from gatewright.files.yaml import load_yaml

ROOT = Path(__file__).parents[2]
PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/*.md", "examples/README.md", "examples/*/README.md")
    for path in sorted(ROOT.glob(pattern))
]
# Blocks that need no key and no server, by their page and first words. They follow the quick start.
OFFLINE = {
    "README.md": ["gatewright init --github"],
    "docs/curation.md": ["gatewright dataset check"],
    "docs/lanes.md": ["gatewright rescore"],
    "docs/running.md": ["gatewright run --resume", "gatewright run --against"],
    "docs/serve.md": ["gatewright token add"],
    "docs/store.md": ["gatewright prune"],
}


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text())


def blocks(page, *languages):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info in languages]


def everywhere(*languages):
    return [
        pytest.param(block, id=f"{page}-{number}")
        for page in PAGES
        for number, block in enumerate(blocks(page, *languages))
    ]


def command_lines(block):
    """The arguments of each `gatewright`, up to whatever the shell does next."""
    for line in re.findall(
        r"^(?:\$ |\w+=\S+ |.*&& )?gatewright (.*)", block.replace("\\\n", ""), re.MULTILINE
    ):
        yield shlex.split(re.split(r" (?:&|\||>|# )", line)[0])


def disarmed(command):
    """It parses as the real one, and does nothing."""
    for part in (command, *command.params):
        part.callback = None
    for subcommand in getattr(command, "commands", {}).values():
        disarmed(subcommand)
    return command


@cache
def parser():
    return disarmed(typer.main.get_command(app))


@cache
def schema_of_fragments(file):
    schema = json.loads(CliRunner().invoke(app, ["schema", file]).stdout)
    for part in (schema, schema["$defs"].get("ReleaseSettings", {})):
        part.pop("required", None)
    return Draft202012Validator(schema)


def faults_in(file):
    data = load_yaml(file).data
    if "steps" in data:  # a workflow, which uses the action
        inputs = load_yaml(ROOT / "action.yml").data["inputs"]
        return [name for name in data["steps"][-1]["with"] if name not in inputs]
    pipeline = schema_of_fragments("pipeline")
    schema = pipeline if data.keys() & pipeline.schema["properties"].keys() else schema_of_fragments("suite")
    return [error.message for error in schema.iter_errors(data)]


@pytest.mark.parametrize(
    "block", [each for each in everywhere("sh", "console", "text", "") if any(command_lines(*each.values))]
)
def test_command_lines_parse(block):
    for arguments in command_lines(block):
        parser().main(arguments, standalone_mode=False)


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_prose_and_their_options_exist(page):
    spans = [child for token in tokens(page) for child in token.children or () if child.type == "code_inline"]
    for words in (span.content.split()[1:] for span in spans if span.content.startswith("gatewright ")):
        command = parser()
        while words and hasattr(command, "commands") and words[0][0].isalpha():
            command = command.commands[words.pop(0)]
        options = {"--help", *(option for parameter in command.params for option in parameter.opts)}
        assert {word for word in words if word.startswith("--")} <= options


# The plugins' suite has a test of its own, in which they are installed.
@pytest.mark.parametrize("block", [each for each in everywhere("yaml") if "extending" not in each.id])
def test_yaml_is_a_valid_part_of_a_suite_or_a_pipeline(project, block):
    assert faults_in(project.write("block.yaml", block)) == []


@pytest.mark.parametrize("block", everywhere("python"))
def test_python_compiles(block):
    compile(block, "block", "exec")


@pytest.mark.parametrize("block", ["candidate: {model: a/b, promt: x}", "release: {wach: 1}", "chekcs: []"])
def test_a_mistake_in_yaml_would_be_found(project, block):
    assert faults_in(project.write("block.yaml", block))


@pytest.mark.parametrize("line", ["run --lanes smoke", "dataset chek", "compare one", "ci --lane fast"])
def test_a_mistake_in_a_command_would_be_found(line):
    with pytest.raises(Exception, match=r"No such|Missing|not one of"):
        test_command_lines_parse(f"MODE=live gatewright {line}  # why")


def shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], env=os.environ | {"PATH": path}, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, script + done.stdout + done.stderr
    return done.stdout


def test_the_quick_start_and_the_offline_blocks_run(repository):
    install, quick_start = blocks("README.md", "sh")[0].split("\n", 1)
    assert install.startswith("pip install .")  # which test_install.py does
    assert blocks("README.md", "text")[0] in shell(quick_start)
    repository.git("update-ref", "refs/remotes/origin/main", repository.commit())
    # Splitting changes the dataset, after which the first run can no longer be resumed.
    for page in sorted(OFFLINE, key=lambda page: "curation" in page):
        for start in OFFLINE[page]:
            (block,) = (each for each in blocks(page, "sh") if each.startswith(start))
            shell(block)


def test_the_example_of_evaluate_promotes(project):
    script = project.write("example.py", blocks("docs/python.md", "python")[-1])
    assert shell(f"python {script.name}").startswith("PROMOTE")


def test_the_reference_is_up_to_date():
    written = runpy.run_path(ROOT / "docs/write_reference.py")["reference"]()
    assert (ROOT / "docs/reference.md").read_text() == written, "Run `make reference`."


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in PAGES if page.startswith("docs/") and f"]({page})" not in readme] == []


def test_the_architecture_has_the_layers_that_are_enforced():
    (contract,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (diagram,) = blocks("docs/architecture.md", "mermaid")
    drawn = re.findall(r"<br>([\w, ]+)", diagram)
    assert [line.split(", ") for line in drawn] == [layer.split(" | ") for layer in contract["layers"]]
