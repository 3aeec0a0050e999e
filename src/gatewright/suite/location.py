"""Where a suite is, when the user names a folder or nothing."""

from pathlib import Path

DEFAULT_SUITE = Path("gatewright.yaml")


def suite_at(place: Path) -> Path:
    return place / DEFAULT_SUITE if place.is_dir() else place
