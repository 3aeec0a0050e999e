"""How much a file may hold. docs/limits.md states the same figures."""

from gatewright.core.errors import InputError

MB = 1024 * 1024

MAX_STREAMED_BYTES = 4096 * MB
MAX_WHOLE_BYTES = 256 * MB
MAX_YAML_BYTES = 64 * MB
MAX_ROW_BYTES = 16 * MB
MAX_ALIASED_BYTES = 100 * MB
MAX_DEPTH = 100
MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_CELLS = 20_000_000
MAX_SWELLING = 100


def too_deep(where: str) -> InputError:
    return InputError(where, f"the data is nested more than {MAX_DEPTH} levels deep", "Flatten it.")


def too_long(where: str) -> InputError:
    return InputError(
        where,
        f"this row is larger than the limit of {MAX_ROW_BYTES // MB} MB",
        "Keep large documents in files of their own, and put their paths here.",
    )
