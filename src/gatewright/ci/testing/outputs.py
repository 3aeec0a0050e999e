"""The files that a runner writes. One that an earlier run left behind is no evidence."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from glob import iglob
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from gatewright.core.redaction import Redactor
from gatewright.files.limits import MAX_WHOLE_BYTES


class Outputs:
    """Made before the command runs. Nothing is deleted, since a pattern may also match the user's files."""

    def __init__(self, folder: Path, patterns: Iterable[str]) -> None:
        self._folder = folder
        self._before = {file: _stamp(file) for each in patterns for file in files_like(folder, each)}

    def written(self, pattern: str) -> list[Path]:
        files = files_like(self._folder, pattern)
        return sorted({file for file in files if self._before.get(file) != _stamp(file)})


def files_like(folder: Path, pattern: str) -> Iterator[Path]:
    """A pattern is a file, a folder or a glob."""
    names = [pattern] if (folder / pattern).exists() else iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    for path in (folder / name for name in names):
        yield from filter(Path.is_file, path.rglob("*") if path.is_dir() else [path])


def keep(file: Path, copy: Path, redactor: Redactor) -> None:
    """Text is redacted, also inside an archive such as a Playwright trace."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix == ".zip":
        with suppress(BadZipFile), ZipFile(file) as source, ZipFile(copy, "w", ZIP_DEFLATED) as target:
            for member in source.infolist():
                if member.file_size <= MAX_WHOLE_BYTES:
                    target.writestr(member.filename, _redacted(source.read(member), redactor))
    elif file.suffix in (".webm", ".mp4"):
        shutil.copyfile(file, copy)
    elif file.stat().st_size <= MAX_WHOLE_BYTES:
        copy.write_bytes(_redacted(file.read_bytes(), redactor))


def _redacted(content: bytes, redactor: Redactor) -> bytes:
    return content if b"\0" in content else redactor.text(content.decode(errors="replace")).encode()


def _stamp(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_ino, status.st_ctime_ns, status.st_size
