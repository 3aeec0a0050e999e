"""The workflows that `init --github` writes."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment as Templates
from jinja2 import PackageLoader, StrictUndefined

from gatewright.ci.github.dependencies import install_commands
from gatewright.ci.github.origin import doubts_about
from gatewright.ci.github.variables import variables_of
from gatewright.ci.pipeline import Pipeline
from gatewright.core.errors import InputError
from gatewright.core.redaction import names_a_secret
from gatewright.files.git import Git
from gatewright.files.writing import replace_text
from gatewright.suite.environment import Environment
from gatewright.suite.lanes import NIGHTLY, PROMOTION, SMOKE, STATIC
from gatewright.suite.settings import Suite

SETUP = Path(".github/actions/gatewright/action.yml")
WORKFLOWS = Path(".github/workflows")
HOSTED = "ubuntu-latest"
PINS = {
    "checkout": "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1",
    "download_artifact": "actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1",
    "setup_python": "actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0",
    "upload_artifact": "actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1",
}


@dataclass(frozen=True)
class Scaffold:
    """`files` are relative to the repository's root. `todo` is what only its owner can do."""

    files: dict[Path, str]
    todo: list[str]

    def write(self, *, force: bool) -> None:
        """Writes nothing if that would change a file, unless forced."""
        taken = [path for path in self.files if path.exists() or path.is_symlink()]
        changed = [
            path for path in taken if not path.is_file() or path.read_bytes() != self.files[path].encode()
        ]
        if changed and not force:
            where = ", ".join(map(str, changed))
            raise InputError(where, "this would be overwritten", "To replace it, add --force.")
        for path, text in self.files.items():
            replace_text(path, text)


def runner_labels(text: str) -> list[str]:
    labels = [label.strip() for label in text.split(",")]
    if not all(re.fullmatch(r"[A-Za-z0-9][\w.-]*", label, re.ASCII) for label in labels):
        raise InputError("--runs-on", f"{text!r} is not a list of labels", "Write it as self-hosted,linux.")
    return labels


def secret_names(names: Sequence[str]) -> set[str]:
    found = variables_of([f"${{{name}}}" for name in names])
    if found != set(names):
        # Not quoted, since it may be the key itself.
        fix = "Give the name alone, as --secret OPENAI_API_KEY. The runner sets GITHUB_* and the like."
        raise InputError("--secret", "this is not a variable that a job can be handed", fix)
    return found


def require_root() -> None:
    if Git(Path()).answer("rev-parse", "--show-cdup"):
        raise InputError("--github", "GitHub reads workflows at the repository's root", "Run this there.")


def scaffold(
    pipeline: Pipeline, bare: Sequence[str], labels: list[str], source: str | None, secrets: set[str]
) -> Scaffold:
    """Jobs name the `bare` suites. Without any, they run those that the pipeline lists at the time."""
    listed = [guard.suite for guard in pipeline.settings.suites]
    suites = bare or listed
    for name in bare:
        if "${{" in name or name.startswith(("-", "../")) or not name.isprintable():
            fix = "Give it a plain name, inside the repository."
            raise InputError(name, "a workflow cannot name this suite", fix)
    loaded = [Suite.load(pipeline.folder / name, Environment(offline=True)) for name in suites]
    of_suites = variables_of([suite.section.raw for suite in loaded]) | secrets
    # The option outranks a suite's key, so it is left out where the suites have chosen.
    waits = not all("fail_on_regression" in suite.section.raw for suite in loaded)
    installs = install_commands(suites)
    services = pipeline.settings.services.values()
    tests = [test for service in services for test in service.tests.values()]
    of_tests = variables_of([f"${{{name}}}" for test in tests for name in test.requires.env])
    releases = [each.release for each in services if each.release]
    of_releases = variables_of([releases, pipeline.settings.release])
    repair = pipeline.settings.repair if services else None
    of_repair = variables_of(repair and repair.run)
    facts = {
        **PINS,
        "source": source or "",
        "suites": "".join(f" {shlex.quote(name)}" for name in bare),
        "installs": installs,
        "waits": waits,
        "hosted": HOSTED,
        "labels": labels,
        "labels_json": json.dumps(labels),
        "names_a_secret": names_a_secret,
        "of_suites": sorted(of_suites),
        "of_tests": sorted(of_tests),
        "of_releases": sorted(of_releases | of_tests | of_suites),
        "of_repair": sorted(of_repair | of_tests),
        "repairs": bool(repair),
        "releases": bool(releases),
        "guarded": bool(listed),
    }
    names = [f"evaluation-{lane}.yml" for lane in (STATIC, SMOKE, NIGHTLY, PROMOTION)] if suites else []
    paths = [SETUP, *(WORKFLOWS / name for name in [*names, *(["pipeline.yml"] if services else [])])]
    files = {path: _templates().get_template(f"{path.name}.jinja").render(facts) for path in paths}
    todo = [f"In {SETUP}, {doubt}" for doubt in doubts_about(source)]
    besides = f", beyond `{'`, `'.join(installs)}`" if installs else ""
    todo.append(f"In {SETUP}, install what your app and its tests need{besides}.")
    if variables := sorted(of_suites | of_tests | of_releases | of_repair):
        todo.append(f"Add these to the repository's Actions secrets: {', '.join(variables)}.")
    if suites:
        todo += _to_gate(has_secrets=bool(secrets), waits=waits)
    if addresses := sorted({each for test in tests for each in test.requires.tcp}):
        todo.append(f"In {SETUP}, start what the tests require on {', '.join(addresses)}.")
    if repair:
        todo.append("For repairs, allow GitHub Actions to create pull requests in the repository's settings.")
    if releases and listed:
        todo.append("Set the secret GATEWRIGHT_DB, so that a release finds the verdicts of earlier jobs.")
    if labels != [HOSTED]:
        todo.append("Require approval for all outside contributors' workflows: a fork can edit `runs-on`.")
    elif releases:
        todo.append("Give the release jobs a way to your servers, or a runner there with --runs-on.")
    return Scaffold(files, todo)


def _to_gate(*, has_secrets: bool, waits: bool) -> Iterator[str]:
    if not has_secrets:
        yield "If your app reads a key itself, run this again with --force --secret NAME."
    yield "Make evaluation-static and evaluation-smoke required checks of the default branch."
    if waits:
        yield (
            "A drop in quality blocks no pull request until the nightly runs have proved stable. To block "
            "at once, put `fail_on_regression: true` in each suite, and run this again with --force."
        )


def _templates() -> Templates:
    """With other marks than the `${{ }}` of workflows."""
    return Templates(
        loader=PackageLoader(__package__),
        variable_start_string="<<",
        variable_end_string=">>",
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
