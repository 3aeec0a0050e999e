"""Optional dependencies: a missing one gives the command that installs it."""

from importlib.util import find_spec

from gatewright.core.errors import InputError


def require_extra(module: str, extra: str, where: str) -> None:
    if find_spec(module) is None:
        fix = f'Install the extra, from a checkout of Gatewright: pip install ".[{extra}]"'
        raise InputError(where, f"this needs gatewright[{extra}], and {module} is not installed", fix)
