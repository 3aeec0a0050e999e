"""The suite that `init` writes."""

from importlib.resources import files
from pathlib import Path

from gatewright.core.errors import InputError
from gatewright.experiment.workspace import writing_to

_NAMES = ("gatewright.yaml", "gatewright_cases.csv", "gatewright_app.py")


def write_starter(folder: Path) -> list[Path]:
    """Overwrites nothing. The suite is the first of the paths."""
    paths = [folder / name for name in _NAMES]
    for path in filter(Path.exists, paths):
        raise InputError(str(path), "this file exists already", "Name another folder: gatewright init evals")
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for path in paths:
            path.write_bytes((files(__package__) / "starter_files" / path.name).read_bytes())
    return paths
