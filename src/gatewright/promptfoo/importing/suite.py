"""Puts the parts of a config together as `gatewright.yaml` and its dataset."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gatewright.core.errors import InputError
from gatewright.files.text import shown
from gatewright.promptfoo.assertion import NOT_IMPORTED
from gatewright.promptfoo.importing.cases import as_case, name_cases, shared_checks, slug
from gatewright.promptfoo.importing.checks import Checks, Spec
from gatewright.promptfoo.importing.config import Config, Remark, words_in, words_in_tags
from gatewright.promptfoo.importing.native import native_prompt
from gatewright.promptfoo.importing.prompts import Prompt, prompts_of
from gatewright.promptfoo.importing.providers import Provider, Providers
from gatewright.promptfoo.importing.tests import Tests
from gatewright.promptfoo.importing.variables import Variables, literal
from gatewright.promptfoo.importing.writing import write_suite
from gatewright.promptfoo.scripts import script_in
from gatewright.promptfoo.target import OUTPUT, PREFIX, SUFFIX
from gatewright.suite.lanes import LANES, SMOKE
from gatewright.targets.apps.javascript import javascript_sources
from gatewright.targets.python.sources import project_sources

_KEYS = (
    *("$schema", "description", "prompts", "providers", "targets", "tests", "defaultTest", "scenarios"),
    *("env", "evaluateOptions", "assertionTemplates"),
)
# These say how promptfoo shows and keeps results, and change none.
_ABOUT_RESULTS = ("outputPath", "sharing", "writeLatestResults", "tags", "metadata")
_ABOUT_RUNS = ("cache", "showProgressBar")
_OPTIONS = {"repeat": "repeats", "maxConcurrency": "concurrency", "timeoutMs": "timeout"}
# What assertions learn only from the `promptfoo` target.
_OF_THE_CALL = {"prompt", "latency"}
_MAX_CANDIDATES = 20


@dataclass(frozen=True)
class Imported:
    suite: Path
    cases: int
    targets: int
    losses: list[Remark]
    notes: list[Remark]


def import_config(file: Path, out: Path, *, force: bool = False) -> Imported:
    config = Config(file, out)
    variables = Variables(config)
    providers, prompts = Providers(config, variables), prompts_of(config)
    apps = providers.all(config.root["providers"]) + providers.all(config.root["targets"])
    target_words = words_in_tags([*(each.source for each in prompts), *(app.settings for app in apps)])
    # Like code, a prompt's file may come to use any var.
    has_code = bool(config.code) or any("exec" in app.settings or app.transform for app in apps)
    has_code |= any(prompt.file for prompt in prompts)
    target_words |= _words_of_code(config) | words_in([app.transform for app in apps])
    checks = Checks(config, variables, providers)
    tests = [(test, checks.assertions(test)) for test in Tests(config, variables).all()]
    check_words = words_in([specs for _, specs in tests]) | _words_of_code(config)
    plain, hidden = all(map(_answers_in_text, apps)), check_words if has_code else None
    cases = [as_case(test, specs, target_words, hidden, plain=plain) for test, specs in tests]
    name_cases(cases)
    if has_code and (kept := {name for case in cases for name in case["metadata"].get("vars", ())}):
        config.note(config.root, f"only assertions name {', '.join(sorted(kept))}, so no target gets them")
    inputs = None if check_words & _OF_THE_CALL else [case["input"] for case in cases]
    targets: dict[str, Spec] = {}
    for app, prompt in ((app, prompt) for app in apps for prompt in prompts):
        label = f"{app.name} {prompt.label or prompts.index(prompt) + 1}" if prompts[1:] else app.name
        name = slug(label) if slug(label) not in targets else f"{slug(label)}-{len(targets) + 1}"
        targets[name] = _target(config, app, prompt, inputs, variables)
    description = config.root.raw.get("description")
    suite = {"name": literal(str(description))} if description else {}
    suite |= {
        "dataset": "cases.yaml",
        **_arms(config, targets),
        **_run_options(config),
        **_strictness(len(cases)),
    }
    _account(config, variables)
    for part, found in (("prompts", prompts), ("providers", apps), ("tests", cases)):
        if not found:
            lost = "".join(f" Not carried over: {loss}." for loss in config.losses)
            raise InputError(shown(file), f"there are no {part} to import.{lost}")
    blockers = [{"promptfoo": {"type": NOT_IMPORTED, "value": str(loss)}} for loss in config.losses]
    if listed := [*literal(blockers), *map(_for_suite, shared_checks(cases))]:
        suite["checks"] = listed
    suite["copied_from"] = config.copied()
    path = write_suite(out, suite, cases, force=force)
    return Imported(path, len(cases), len(targets), list(config.losses), list(config.notes))


def _words_of_code(config: Config) -> set[str]:
    """Of the files of code that were named since the last call, and of what they import."""
    files: set[Path] = set()
    while config.code:
        file = config.code.pop().resolve()
        if file.suffix == ".py":
            files |= project_sources(file, [file.parent])
        files |= javascript_sources(file) if file.suffix.endswith("js") else {file}
    return words_in([file.read_text("utf-8", "replace") for file in files])


def _answers_in_text(app: Provider) -> bool:
    if app.is_model:
        return not app.transform and "tools" not in app.settings.get("params", ())
    return not app.transform and (app.settings == "echo" or "exec" in app.settings)


def _target(
    config: Config, app: Provider, prompt: Prompt, inputs: list[Spec] | None, variables: Variables
) -> Spec:
    source = variables.filled(prompt.source)
    if prompt.file and source == prompt.source:
        source, inputs = config.in_place(prompt.file), None
    plain = inputs is not None and all(each.keys().isdisjoint({PREFIX, SUFFIX, OUTPUT}) for each in inputs)
    plain = plain and app.is_model and not (app.transform or script_in(source))
    if plain and (native := native_prompt(source, inputs or [])):
        return {"model": app.settings["model"], "prompt": literal(native), **app.settings}
    target = {"promptfoo": app.settings, "prompt": variables.for_suite(source)}
    return target | ({"transform": literal(app.transform)} if app.transform else {})


def _arms(config: Config, targets: dict[str, Spec]) -> dict[str, Any]:
    if len(targets) <= 2:
        return dict(zip(("baseline", "candidate")[-len(targets) :], targets.values(), strict=False))
    (_, baseline), *others = targets.items()
    for name, _ in others[_MAX_CANDIDATES:]:
        config.lose(config.root["prompts"], f"{name}: a suite has at most {_MAX_CANDIDATES} candidates")
    return {"baseline": baseline, "candidates": dict(others[:_MAX_CANDIDATES])}


def _run_options(config: Config) -> dict[str, Any]:
    options = config.mapping(config.root["evaluateOptions"], (*_OPTIONS, *_ABOUT_RUNS))
    for key in filter(options.raw.__contains__, _ABOUT_RUNS):
        config.note(options[key], f"`{key}` changes no result, and is left out")
    given = {name: options.raw[key] for key, name in _OPTIONS.items() if options.raw.get(key)}
    if isinstance(given.get("timeout"), int | float):
        given["timeout"] /= 1000
    return given


def _strictness(cases: int) -> dict[str, Any]:
    """promptfoo fails if any test does. By itself, a comparison would take a sample, and allow for noise."""
    gates = {"gates": {"accepted": 1}}
    if cases <= (LANES[SMOKE].cases or 0):
        return gates
    return gates | {"lanes": {SMOKE: {"cases": cases, "max_cases": cases}}}


def _account(config: Config, variables: Variables) -> None:
    variables.account()
    if (config.folder / ".env").is_file():
        config.note(config.root, "promptfoo loads .env and Gatewright does not, so export its variables")
    config.mapping(config.root, (*_KEYS, *_ABOUT_RESULTS, *config.cited))
    for key in filter(config.root.raw.__contains__, _ABOUT_RESULTS):
        config.note(config.root[key], f"`{key}` changes no result, and is left out")


def _for_suite(value: Any) -> Any:
    """A case is data, and a suite reads variables. A grader's are meant to be read in both."""
    if isinstance(value, dict):
        return {key: item if key == "grader" else _for_suite(item) for key, item in value.items()}
    return list(map(_for_suite, value)) if isinstance(value, list) else literal(value)
