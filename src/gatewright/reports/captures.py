"""The screenshot, trace and video of a failed browser trial: which there are, and where."""

import re
import shutil
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gatewright.core.result import Result
from gatewright.core.trial import Trial

MAX_LISTED = 200
MAX_PICTURES = 3
MAX_PICTURE_BYTES = 1_000_000
_SUFFIXES = {"screenshot": ".png", "trace": ".zip", "video": ".webm"}
# An imported trial may name anything. Such a path stays in its folder, and is a link as it stands.
_PLAIN_PATH = re.compile(r"(?:\w[\w.+-]*/)*\w[\w.+-]*", re.ASCII)

# The artifact folders that a run is known to have.
FoldersOf = Callable[[str], Iterable[Path]]


@dataclass(frozen=True)
class Captured:
    """`links` are by kind, from the report's folder. `picture` is the screenshot as a data URL, for a few."""

    title: str
    links: dict[str, str]
    picture: str | None


def named_by(trial: Trial) -> dict[str, str]:
    paths = {kind: getattr(trial.browser, kind, None) or "" for kind in _SUFFIXES}
    return {
        kind: path
        for kind, path in paths.items()
        if _PLAIN_PATH.fullmatch(path) and path.endswith(_SUFFIXES[kind])
    }


def at_hand(
    trial: Trial, result: Result, folders_of: FoldersOf, first: Sequence[Path] = ()
) -> dict[str, Path]:
    """By kind. They are with the run that made the trial, or with one that took it over."""
    if not (paths := named_by(trial)):
        return {}
    basis = result.arms[trial.arm].evidence if trial.arm in result.arms else None
    runs = filter(None, (result.run_id, trial.carried_from, basis.taken_from if basis else None))
    folders = [*first, *(folder for run_id in runs for folder in folders_of(run_id))]
    files = {
        kind: [folder / path for folder in folders if (folder / path).is_file()]
        for kind, path in paths.items()
    }
    return {kind: found[0] for kind, found in files.items() if found}


class Captures:
    """Gathers them in `out` while a run streams past, so that no link is dead and the folder can be moved."""

    def __init__(self, result: Result, out: Path, folders_of: FoldersOf) -> None:
        self._result, self._out, self._folders_of = result, out, folders_of
        self.listed: list[Captured] = []
        self._unlisted = self._elsewhere = 0

    def add(self, trial: Trial) -> None:
        paths, files = named_by(trial), at_hand(trial, self._result, self._folders_of, [self._out])
        for kind, file in files.items():
            if file != (copy := self._out / paths[kind]):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
        if not files:
            self._elsewhere += bool(paths)
        elif len(self.listed) == MAX_LISTED:
            self._unlisted += 1
        else:
            title = f"{trial.case_id}, {trial.arm}" + (f", repeat {trial.repeat + 1}" if trial.repeat else "")
            links = {kind: paths[kind] for kind in files}
            self.listed.append(Captured(title, links, self._picture(files.get("screenshot"))))

    def rest(self, shown: int = MAX_LISTED) -> str:
        """What is not among the first `shown`."""
        more = len(self.listed[shown:]) + self._unlisted
        sentences = {
            f"trials.jsonl names those of {more:,} more.": more,
            f"Those of {self._elsewhere:,} stayed in the folder of the run that made them.": self._elsewhere,
        }
        return " ".join(sentence for sentence, applies in sentences.items() if applies)

    def _picture(self, file: Path | None) -> str | None:
        if not file or len(self.listed) >= MAX_PICTURES or file.stat().st_size > MAX_PICTURE_BYTES:
            return None
        return f"data:image/png;base64,{b64encode(file.read_bytes()).decode()}"
