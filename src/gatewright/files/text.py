"""Opens text files, which are UTF-8."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from gatewright.core.errors import InputError
from gatewright.files.limits import MAX_WHOLE_BYTES, MB

_SAVE_AS_UTF8 = 'Save it as UTF-8: in Excel, "CSV UTF-8"; in PowerShell, `Set-Content -Encoding utf8`.'


def shown(path: Path) -> str:
    """A path as its owner would recognise it: relative, if it is below the working directory."""
    absolute, here = Path(os.path.normpath(path.absolute())), Path.cwd()
    return str(absolute.relative_to(here) if absolute.is_relative_to(here) else absolute)


def read_text(path: Path, limit: int = MAX_WHOLE_BYTES) -> str:
    """The whole file, without a byte-order mark, and with every line ending as `\\n`."""
    with open_text(path, limit) as file:
        text = file.read(limit + 1)
    if len(text) > limit:  # A pipe has no size to check beforehand.
        raise _too_large(path, limit)
    return text


@contextmanager
def open_text(path: Path, limit: int) -> Iterator[TextIO]:
    """Opens a file of at most `limit` bytes. Its faults, also those met while reading, become InputError."""
    try:
        if path.stat().st_size > limit:
            raise _too_large(path, limit)
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except FileNotFoundError:
        raise InputError(shown(path), "there is no such file", "Check the path and its spelling.") from None
    except IsADirectoryError:
        raise InputError(shown(path), "this is a folder, not a file", "Name a file inside it.") from None
    except OSError as error:
        problem = f"the file cannot be read: {error.strerror}"
        raise InputError(shown(path), problem, "Check its path and permissions.") from None
    except UnicodeDecodeError as error:
        problem = f"the file is not UTF-8 text (it has the byte 0x{error.object[error.start]:02X})"
        raise InputError(shown(path), problem, _SAVE_AS_UTF8) from None


def has_nul(where: str) -> InputError:
    """For parsers that meet a NUL character, which is valid UTF-8 but never text."""
    return InputError(where, "the file is not UTF-8 text (it has NUL bytes, as UTF-16 does)", _SAVE_AS_UTF8)


def _too_large(path: Path, limit: int) -> InputError:
    return InputError(
        shown(path),
        f"the file is larger than the limit of {limit // MB:,} MB",
        "Use a smaller file. JSON Lines and CSV files may be the largest.",
    )
