"""The files that a suite reads, found as the static lane does: without a key, an import or a call."""

from contextlib import ExitStack
from pathlib import Path

from gatewright.checks import Checklist
from gatewright.curation.source import hosted_dataset, open_dataset
from gatewright.experiment.running.hosting import host_for
from gatewright.experiment.workspace import Workspace
from gatewright.files.lock import Lock
from gatewright.suite.environment import Environment
from gatewright.suite.settings import Suite
from gatewright.targets import build_target


def files_read_by(path: Path) -> set[Path]:
    """Raises `GatewrightError` if the suite is invalid."""
    suite = Suite.load(path, Environment(offline=True))
    folder = suite.section.folder
    with Workspace(folder) as workspace, ExitStack() as cleanup:
        host = host_for(suite, workspace, cleanup)
        # A stored run is no file, and need not be in this checkout.
        arms = [section for section in suite.arms.values() if "run" not in (section.raw or ())]
        manifests = [build_target(section, host).manifest for section in arms]
        checklist = Checklist(suite.section["checks"], host)
        criteria = set(checklist.shared.values())
        if not hosted_dataset(suite):
            for case in cleanup.enter_context(open_dataset(suite)):
                criteria.update(checklist.for_case(case).values() if case.checks else ())
        manifests += [criterion.manifest for criterion in criteria]
    named = {folder / name for manifest in manifests for name in manifest["contents"]}
    found = {path, Lock.beside(folder).path, *suite.environment.files, *filter(Path.is_file, named)}
    return {file.resolve() for file in found}
