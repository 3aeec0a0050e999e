"""The evidence that each arm of a run is going to give, where it drives a browser."""

from collections.abc import Mapping
from pathlib import Path

from gatewright.core.basis import Basis
from gatewright.core.errors import EvidenceError
from gatewright.core.trial import BASELINE
from gatewright.experiment.provenance import git_sha
from gatewright.files.git import Git
from gatewright.policy import ArmPlan
from gatewright.targets import Target


def bases_of(
    arms: Mapping[str, Target], folder: Path, against: str | None, resumed: Mapping[str, ArmPlan]
) -> dict[str, Basis | None]:
    """`against` is the baseline's commit, if it has its own. `resumed` are an earlier run's arms."""

    def made_now(name: str, target: Target) -> Basis | None:
        if target.saved_basis or not target.evidence:
            return target.saved_basis
        if against and name == BASELINE:
            return Basis(kind=target.evidence, commit=against, dirty=False)
        return Basis(kind=target.evidence, commit=git_sha(folder), dirty=_is_dirty(folder))

    bases = {name: made_now(name, target) for name, target in arms.items()}
    for name, arm in resumed.items():
        if arm.evidence and (now := bases.get(name)):
            bases[name] = arm.evidence.continued_by(now)
    return bases


def _is_dirty(folder: Path) -> bool:
    """An untracked file counts, as the flow may use it, unless Python or an earlier run wrote it."""
    if not Git(folder).commit("HEAD"):
        return False
    git = Git(folder).top
    try:
        changes = git.names(
            "status", "--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"
        )
    except EvidenceError:
        return True
    return any(not (line.startswith("??") and _is_output(git.folder / line[3:], folder)) for line in changes)


def _is_output(file: Path, suite_folder: Path) -> bool:
    apart = (each for each in file.parents if not suite_folder.resolve().is_relative_to(each))
    return any(each.name == "__pycache__" or (each / "trials.jsonl").is_file() for each in apart)
