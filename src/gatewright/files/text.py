"""Opens text files, which are UTF-8."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TextIO

from gatewright.core.errors import InputError
from gatewright.files.faults import OnFault, refuse
from gatewright.files.limits import MAX_ROW_BYTES, MAX_STREAMED_BYTES, MAX_WHOLE_BYTES, MB, too_long

_BLOCK_CHARS = 64 * 1024
_SAVE_AS_UTF8 = 'Save it as UTF-8: in Excel, "CSV UTF-8"; in PowerShell, `Set-Content -Encoding utf8`.'


def shown(path: Path) -> str:
    """A path as its owner would recognise it: relative, if it is below the working directory."""
    absolute, here = Path(os.path.normpath(path.absolute())), Path.cwd()
    return str(absolute.relative_to(here) if absolute.is_relative_to(here) else absolute)


def read_text(path: Path, limit: int = MAX_WHOLE_BYTES) -> str:
    """The whole file, without a byte-order mark, and with every line ending as `\\n`."""
    with _opened(path, limit) as file:
        text = file.read(limit + 1)
    if len(text) > limit:  # A pipe has no size to check beforehand.
        raise _too_large(path, limit)
    return _without_nul(text, path)


def read_verbatim(path: Path) -> str:
    """The whole file with its byte-order mark and its own line endings, for editing it."""
    with _opened(path, MAX_WHOLE_BYTES, encoding="utf-8", newline="") as file:
        return file.read()


def open_text(path: Path) -> AbstractContextManager[TextIO]:
    return _opened(path, MAX_STREAMED_BYTES)


def read_blocks(path: Path, on_fault: OnFault = refuse) -> Iterator[tuple[int, str]]:
    """The same text in runs of whole lines, each with the number of its first line."""
    line = 1
    with _opened(path, MAX_STREAMED_BYTES) as file:
        while head := _without_nul(file.read(_BLOCK_CHARS), path):
            tail = _without_nul(file.readline(MAX_ROW_BYTES), path)
            next_line = line + head.count("\n") + 1
            if len(tail) < MAX_ROW_BYTES:
                yield line, head + tail
            else:
                if before := head[: head.rfind("\n") + 1]:
                    yield line, before
                on_fault(too_long(f"{shown(path)}:{next_line - 1}"))
                while tail and not tail.endswith("\n"):
                    tail = file.readline(_BLOCK_CHARS)
            line = next_line


@contextmanager
def _opened(
    path: Path, limit: int, encoding: str = "utf-8-sig", newline: str | None = None
) -> Iterator[TextIO]:
    with opening(path, limit), path.open(encoding=encoding, newline=newline) as file:
        yield file


@contextmanager
def opening(path: Path, limit: int) -> Iterator[None]:
    """For a file of at most `limit` bytes. Its faults, also those met while reading, become InputError."""
    try:
        if path.stat().st_size > limit:
            raise _too_large(path, limit)
        yield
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


def _without_nul(text: str, path: Path) -> str:
    if "\0" in text:
        problem = "the file has NUL bytes, so it is UTF-16 or binary rather than UTF-8 text"
        raise InputError(shown(path), problem, _SAVE_AS_UTF8)
    return text


def _too_large(path: Path, limit: int) -> InputError:
    return InputError(
        shown(path),
        f"the file is larger than the limit of {limit // MB:,} MB",
        "Use a smaller file. JSON Lines and CSV files may be the largest.",
    )
