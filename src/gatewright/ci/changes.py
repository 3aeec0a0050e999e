"""Which services and suites a change reaches."""

from collections.abc import Collection, Sequence
from os.path import relpath

from msgspec import Struct

from gatewright.ci.base import changed_files, find_base
from gatewright.ci.paths import governs, is_for_people, is_in_manual, matches
from gatewright.ci.pipeline import Guard, Pipeline
from gatewright.core.errors import GatewrightError


class Changes(Struct, kw_only=True):
    """`since` is None where there is no base, and then everything has changed.

    `services` are in build order. `unclaimed` are the changed files that reach nothing.
    """

    since: str | None
    base: str | None
    reason: str
    services: list[str]
    suites: list[str]
    docs_only: bool = False
    files: list[str] = []
    unclaimed: list[str] = []


def find_changes(pipeline: Pipeline, since: str | None = None) -> Changes:
    base, settings = find_base(pipeline, since), pipeline.settings
    _require_suites(pipeline)
    files = changed_files(pipeline, base.commit) if base.commit else []
    changes = Changes(
        since=base.name, base=base.commit, reason=base.reason, services=[], suites=[], files=files
    )
    if not base.commit or pipeline.file.name in files:
        cause = f" {pipeline.file.name} is among them." if base.commit else ""
        changes.reason += f"{cause} So everything counts as changed."
        changes.services = pipeline.in_build_order(settings.services)
        changes.suites = [guard.suite for guard in settings.suites]
        return changes
    triggers = [(guard.suite, _triggers(pipeline, guard, files)) for guard in settings.suites]
    evaluated = {name for _, names in triggers for name in names}
    docs = {name for name in files if name not in evaluated and matches(name, settings.docs.paths)}
    reached = {service: _reaching(pipeline, service, files, docs) for service in settings.services}
    built = {name for names in reached.values() for name in names}
    changes.services = pipeline.with_dependents([service for service, names in reached.items() if names])
    changes.suites = list(dict.fromkeys(suite for suite, names in triggers if names))
    changes.docs_only = bool(files) and not built and len(docs) == len(files)
    changes.unclaimed = sorted(set(files) - docs - evaluated - built)
    return changes


def _require_suites(pipeline: Pipeline) -> None:
    for section, guard in zip(pipeline.section["suites"], pipeline.settings.suites, strict=True):
        if not (pipeline.folder / guard.suite).is_file():
            raise section.error(
                f"there is no suite {guard.suite}", f"Paths are relative to {pipeline.file.name}."
            )


def _reaching(pipeline: Pipeline, service: str, files: Sequence[str], docs: Collection[str]) -> list[str]:
    """Documentation reaches only a service that names it as its own, such as a manual's site."""
    paths, settings = pipeline.settings.services[service].paths, pipeline.settings.docs
    if "paths" not in settings.model_fields_set:
        # Markdown among code may be a prompt or a template, which must be tested and released.
        docs = {name for name in docs if is_for_people(name) or is_in_manual(name)}
    own_docs = [path for path in paths if matches(path.rstrip("/"), settings.paths)]
    folder = relpath(pipeline.folder_of(service), pipeline.folder)
    return [
        name for name in files if matches(name, own_docs if name in docs else paths) or governs(name, folder)
    ]


def _triggers(pipeline: Pipeline, guard: Guard, files: Sequence[str]) -> list[str]:
    from gatewright.ci.suite_files import files_read_by

    if not files:
        return []
    candidates = [name for name in files if not is_for_people(name)]
    try:
        read = files_read_by(pipeline.folder / guard.suite)
    except GatewrightError:  # its run will say what is wrong, which may be a file that was deleted
        return candidates
    # A file that is gone is no longer among those that it reads.
    kinds = {(file.parent, file.suffix) for file in read}
    paths = {name: (pipeline.folder / name).resolve() for name in files}
    found = [name for name in files if paths[name] in read]
    gone = [
        name
        for name in candidates
        if (paths[name].parent, paths[name].suffix) in kinds and not paths[name].exists()
    ]
    return found + gone + [name for name in candidates if matches(name, guard.paths)]
