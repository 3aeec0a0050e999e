"""A site's replies, kept without secrets, for `replay`."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

import msgspec
from multidict import CIMultiDict

from gatewright.core.browser import Write
from gatewright.core.digest import digest
from gatewright.core.errors import InputError
from gatewright.core.redaction import Redactor
from gatewright.files.text import read_text, shown
from gatewright.files.writing import replace_text
from gatewright.targets.browser.upstream import Reply

_MAX_FILE_BYTES = 512 * 2**20
# Any other header may hold a secret, and a page works without it.
_KEPT_HEADERS = ("content-type", "content-range", "content-disposition", "location", "access-control-")


class Exchange(NamedTuple):
    """`as_asked` is the request's fingerprint under the secrets that were known when it was made.

    A cookie may later make one of a user's name, say, which a replay never learns.
    """

    request: Write
    reply: Reply
    as_asked: str


class _Entry(msgspec.Struct):
    request: str
    fingerprints: list[str]
    status: int
    headers: dict[str, str]
    body: str


class _File(msgspec.Struct):
    """Cases share `texts` and `binaries`, which an entry names by digest."""

    cases: dict[str, list[_Entry]]
    texts: dict[str, str]
    binaries: dict[str, bytes]


class Recording:
    def __init__(self, path: Path, *, fresh: bool) -> None:
        self.path = path
        self._file = _File({}, {}, {}) if fresh and not path.exists() else _read(path)
        self._changed = False
        self._of_anyone = {
            key: entries for case in self._file.cases.values() for key, entries in _by_request(case).items()
        }

    def add(self, case_id: str, exchanges: Iterable[Exchange], redactor: Redactor) -> None:
        self._file.cases[case_id] = [self._entry(*exchange, redactor) for exchange in exchanges]
        self._changed = True

    def player(self, case_id: str) -> Callable[[Write, Redactor], Reply | None]:
        """A case gets its own replies in their order, the last one repeatedly, or else another case's."""
        own = _by_request(self._file.cases.get(case_id, ()))
        asked: Counter[str] = Counter()

        def play(request: Write, redactor: Redactor) -> Reply | None:
            key = fingerprint(request, redactor)
            if not (entries := own.get(key) or self._of_anyone.get(key)):
                return None
            entry = entries[min(asked[key], len(entries) - 1)]
            asked[key] += 1
            return Reply(entry.status, CIMultiDict(entry.headers), self._body(entry.body))

        return play

    def save(self) -> None:
        if self._changed:
            file = self._file
            used = {entry.body for case in file.cases.values() for entry in case}
            for bodies in (file.texts, file.binaries):
                for name in bodies.keys() - used:
                    del bodies[name]
            replace_text(self.path, msgspec.json.format(msgspec.json.encode(file, order="sorted")).decode())

    def _body(self, name: str) -> bytes:
        texts = self._file.texts
        return texts[name].encode() if name in texts else self._file.binaries[name]

    def _entry(self, request: Write, reply: Reply, as_asked: str, redactor: Redactor) -> _Entry:
        try:
            text = redactor.text(reply.body.decode())
            self._file.texts[name := digest(text)] = text
        except UnicodeDecodeError:
            # Latin-1 keeps every byte, and shows an ASCII secret in whatever encoding the page has.
            text = redactor.text(reply.body.decode("latin-1"))
            self._file.binaries[name := digest([text])] = text.encode("latin-1", "replace")
        kept = {key: value for key, value in reply.headers.items() if key.lower().startswith(_KEPT_HEADERS)}
        line, keys = (
            redactor.text(f"{request.method} {request.url}"),
            {as_asked, fingerprint(request, redactor)},
        )
        return _Entry(line, sorted(keys), reply.status, redactor.data(kept), name)


def fingerprint(request: Write, redactor: Redactor) -> str:
    return digest(redactor.data(astuple(request)))


def _by_request(entries: Iterable[_Entry]) -> dict[str, list[_Entry]]:
    found: dict[str, list[_Entry]] = {}
    for entry in entries:
        for key in entry.fingerprints:
            found.setdefault(key, []).append(entry)
    return found


def _read(path: Path) -> _File:
    if not path.is_file():
        raise InputError(shown(path), "there is no such recording", "Make it: gatewright run --record")
    fix = "Restore it, or remove it and run `gatewright run --record`."
    try:
        file = msgspec.json.decode(read_text(path, _MAX_FILE_BYTES), type=_File)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(shown(path), f"this is not a recording: {error}", fix) from None
    if {entry.body for case in file.cases.values() for entry in case} - {*file.texts, *file.binaries}:
        raise InputError(shown(path), "the recording lacks the body of a reply", fix)
    return file
