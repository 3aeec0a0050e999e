"""Keeps validated records in a temporary file, so that memory holds only their offsets."""

import weakref
from array import array
from tempfile import SpooledTemporaryFile, gettempdir
from threading import Lock
from typing import Generic, Self, TypeVar

import msgspec

from gatewright.core.errors import EvidenceError
from gatewright.files.limits import MAX_ROW_BYTES, MB, too_long
from gatewright.files.records import Where

T = TypeVar("T")

_encode = msgspec.json.Encoder().encode


class Spool(Generic[T]):
    """Is written once, then read by position from any thread. Each read gives a fresh object."""

    def __init__(self, kind: type[T], where: Where) -> None:
        # Reads jump about, so a buffer would only fetch bytes that nobody wants.
        self._file = SpooledTemporaryFile(max_size=8 * MB, buffering=0)  # noqa: SIM115
        self._close = weakref.finalize(self, self._file.close)
        self._decode = msgspec.json.Decoder(kind).decode
        self._where = where
        self._offsets, self._lines = array("Q", [0]), array("Q")
        self._pending = bytearray()
        self._lock = Lock()

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, position: int) -> T:
        position = range(len(self._lines))[position]
        start = self._offsets[position]
        with self._lock:
            self._file.seek(start)
            record = self._file.read(self._offsets[position + 1] - start)
        return self._decode(record)

    def where(self, position: int) -> str:
        """The file and line that a record came from."""
        return self._where(self._lines[position])

    def line(self, position: int) -> int:
        return self._lines[position]

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _append(self, item: T, line: int) -> None:
        record = _encode(item)
        if len(record) > MAX_ROW_BYTES:
            raise too_long(self._where(line))
        self._offsets.append(self._offsets[-1] + len(record))
        self._lines.append(line)
        self._pending += record
        if len(self._pending) > MB // 4:
            self._flush()

    def _flush(self) -> None:
        try:
            while self._pending:
                del self._pending[: self._file.write(self._pending)]
        except OSError as error:
            problem = f"a temporary file cannot be written: {error.strerror}"
            raise EvidenceError(gettempdir(), problem, "Free some space, or set TMPDIR.") from None
